import { type CommandOptions, describeJob } from "../entry.js";
import { CA } from "../flags.js";
import type { Verification, VerifyOptions } from "./verify.js";

export type { Verification, VerifyOptions };

/** Checks a sealed folder against its manifests and their stamps, or with `stamp` a lone file. It needs no network, and writes nothing. */
export async function verify(folder: string, options: VerifyOptions = {}): Promise<Verification> {
  return (await import("./verify.js")).verify(folder, options);
}

describeJob({
  name: "verify",
  group: "Prove",
  summary: "check a sealed folder's files and timestamp, offline",
  description:
    "Exits 0 only if every digest holds, no file is unlisted and the manifest has a timestamp from a trusted authority.",
  argument: ["<folder>", "a folder from capture, seal or arccap; with --stamp, a file"],
  flags: {
    Options: [
      CA,
      ["--digests-only", "check the files and not the timestamp, as for a folder that was sealed with --tsa none"],
      ["--stamp <file>", "check a lone file against this RFC 3161 timestamp"],
    ],
  },
  sharedFlags: ["quiet"],
  examples: ["verify evidence", "verify evidence --ca university-root.pem", "verify data.csv --stamp data.csv.tsr"],
  row: "file",
  async run(folder: string, options: CommandOptions<VerifyOptions>, { print, setExitCode }) {
    const { verificationText } = await import("./verify.js");
    const found = await verify(folder, options);
    print(verificationText(folder, found, options));
    setExitCode(found.ok ? 0 : 1);
  },
});
