import type { Rows } from "../../run/rows.js";
import { type CommandOptions, describeJob, lazyRows } from "../entry.js";
import type { CaptureRow } from "../evidence/uploads.js";
import { OUTPUT, UPLOADS } from "../flags.js";
import type { PublishOptions } from "./publish.js";

export type { PublishOptions };

/** Checks a sealed folder's digests and uploads it, with a row for each file. What an earlier run sent is not sent again. */
export function publish(folder: string, options: PublishOptions = {}): Rows<CaptureRow> {
  return lazyRows(async () => (await import("./publish.js")).publish(folder, options));
}

describeJob({
  name: "publish",
  group: "Prove",
  summary: "upload a sealed folder",
  description: "Checks the folder's digests, sends what has not been sent yet, and gives capture's columns.",
  argument: ["<folder>", "a folder from capture, seal or arccap"],
  flags: { Options: [["--all", "also send files that merely lay in the folder when capture sealed it"]], ...UPLOADS },
  sharedFlags: ["userAgent", ...OUTPUT],
  examples: [
    'publish evidence --item custody-tables --meta "title=Custody tables"',
    'publish evidence --upload rmorie --reason "Custody table cited in chapter 3"',
  ],
  row: "file",
  resumeHint: "Go on with the same command: no file is sent twice.",
  run: (folder: string, options: CommandOptions<PublishOptions>, { output, say }) =>
    publish(folder, { ...options, onPublic: say }).writeTo(output, options),
});
