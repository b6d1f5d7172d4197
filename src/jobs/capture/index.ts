import type { Inputs } from "../../run/inputs/inputs.js";
import type { Rows } from "../../run/rows.js";
import { type CommandOptions, describeJob, lazyRows } from "../entry.js";
import type { CaptureRow } from "../evidence/uploads.js";
import { BROWSER, CA, INPUTS, LOGIN, OUTPUT, TSA, UPLOADS } from "../flags.js";
import type { CaptureOptions } from "./capture.js";

export type { CaptureOptions, CaptureRow };

/**
 * Downloads each URL from the live web, seals the folder, and uploads it if asked. Of `save`'s rows, it takes those
 * that were refused. The first row comes when all of that is done.
 */
export function capture(inputs: Inputs, options: CaptureOptions): Rows<CaptureRow> {
  return lazyRows(async () => (await import("./capture.js")).capture(inputs, options));
}

describeJob({
  name: "capture",
  group: "Prove",
  summary: "download files, with a timestamped manifest and a mirror",
  description:
    "Gives a row per URL: url, file, sha256, bytes, fetched_utc, status, mirror, warc, capture_id, archive, wayback. " +
    "Of a table from save, it takes the refused URLs. --render also seals each page's rendered HTML and a screenshot.",
  argument: ["<inputs...>", INPUTS],
  flags: {
    Options: [
      ["-d, --dir <folder>", "keep the files and their proof here", "required"],
      ["--no-warc", "write no WARC"],
      ["--allow-html", "keep a web page that comes for a URL that ends like a file"],
      TSA,
      CA,
    ],
    ...UPLOADS,
  },
  sharedFlags: ["column", "carry", "userAgent", "insecure", ...BROWSER, ...LOGIN, ...OUTPUT, "goOn"],
  examples: [
    "capture https://stats.example/tables/custody.zip -d evidence",
    "capture https://example.org/statement -d evidence --render",
    'capture saved.csv -d evidence --item custody-tables --meta "title=Custody tables"',
  ],
  row: "URL",
  resumeHint: "Go on with the same command: finished files are kept.",
  run: (inputs: string[], options: CommandOptions<CaptureOptions>, { output, say }) =>
    capture(inputs, { ...options, onPublic: say, onMemento: say }).writeTo(output, options),
});
