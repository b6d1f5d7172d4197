import { type CommandOptions, describeJob } from "../entry.js";
import { CA, TSA } from "../flags.js";
import type { Seal, SealOptions } from "./seal.js";

export type { Stamp } from "../evidence/proofs.js";
export type { Seal, SealOptions };

/**
 * Lists every file of a folder with its digest in `manifest.json`, and has that stamped. An earlier manifest moves to
 * `proofs/`. An authority that fails is a failure, and the manifest stays.
 */
export async function seal(folder: string, options: SealOptions = {}): Promise<Seal> {
  return (await import("./seal.js")).seal(folder, options);
}

describeJob({
  name: "seal",
  group: "Prove",
  summary: "timestamp a collection and its tables",
  description:
    "Lists every file's SHA-256 in manifest.json, and gets a timestamp for that. An earlier proof moves to proofs/.",
  argument: ["<folder>", "a collection, or any folder of files"],
  flags: { Options: [TSA, CA] },
  sharedFlags: ["timeout", "quiet"],
  examples: ["seal study", "seal study --tsa https://tsa.example/tsr --ca tsa-root.pem"],
  row: "file",
  resumeHint: "Nothing was lost. Run the same command again.",
  async run(folder: string, options: CommandOptions<SealOptions>, { print }) {
    const { sealText } = await import("./seal.js");
    const sealed = await seal(folder, options);
    if (!options.quiet) print(sealText(folder, sealed));
  },
});
