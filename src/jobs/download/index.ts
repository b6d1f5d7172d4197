import type { Inputs } from "../../run/inputs/inputs.js";
import type { Rows } from "../../run/rows.js";
import { describeJob, writeRows } from "../entry.js";
import { IGNORE_CASE, INPUTS, OUTPUT, READING } from "../flags.js";
import { stepRows } from "../study/step-rows.js";
import type { DownloadOptions, DownloadRow } from "./download.js";

export type { DownloadOptions, DownloadRow };

/**
 * Saves captures of any type as files in a folder, and gives a row for each. Links are made local, and the WACZ is
 * written, after the last row. The same call again goes on where it stopped.
 */
export function download(inputs: Inputs, options: DownloadOptions): Rows<DownloadRow> {
  return stepRows("download", inputs, options, async () => (await import("./download.js")).download);
}

describeJob({
  name: "download",
  group: "Collect",
  summary: "save pages and files in a folder, or bring back a lost site",
  description:
    "Saves each capture as a file, and gives a row for it: url, date, read_from, file, sha256, bytes, error. " +
    "For a wildcard or --scope, each URL's good capture nearest --at, or else its newest. " +
    "The same command again goes on where it stopped.",
  argument: ["<inputs...>", INPUTS],
  flags: {
    Options: [
      ["-d, --dir <folder>", "save the files here; those that it holds already are never replaced", "required"],
      ["--mime <types>", "only these media types, such as application/pdf or image/*", "repeated"],
      ["--match <regex>", "only URLs that match; if repeated, any of them", "repeated"],
      IGNORE_CASE,
      ["--assets", "also fetch the images, styles, scripts and frames that pages need, at each page's date"],
      ["--local-links", "point links at the downloaded files, so that the copy works from the disk"],
      ["--wacz <file>", "also pack the files, as captured, for ReplayWeb.page"],
    ],
  },
  sharedFlags: [...READING, "via", ...OUTPUT, "goOn"],
  examples: [
    "download 'lost.example/*' --at 2010 --within 2y -d site --assets --local-links",
    "download harvests/ --mime application/pdf -d pdfs -o pdfs.csv",
    "download study/ -d out --wacz study.wacz",
  ],
  reads: "capture",
  resumeHint: "Go on with the same command.",
  step: { job: download, dir: "shared", writes: ["wacz"] },
  run: writeRows(download),
});
