import type { Inputs } from "../../run/inputs/inputs.js";
import type { Rows } from "../../run/rows.js";
import { describeJob, writeRows } from "../entry.js";
import { ARCHIVE, LOGIN, OUTPUT } from "../flags.js";
import { stepRows } from "../study/step-rows.js";
import type { CheckOptions, CheckRow } from "./check.js";
import type { LinkVerdict } from "./verdict.js";

export type { CheckOptions, CheckRow, LinkVerdict };

/** Says of each URL whether it is alive and still the same page, and which capture to cite. A document stands for its URLs and DOIs. */
export function check(inputs: Inputs, options: CheckOptions = {}): Rows<CheckRow> {
  return stepRows("check", inputs, options, async () => (await import("./check.js")).check);
}

describeJob({
  name: "check",
  group: "Prove",
  summary: "find the dead and changed links of a paper, and captures to cite",
  description:
    "Gives a row per URL: url, verdict, status, final_url, memento, memento_date, similarity, error. " +
    "The verdict is ok, moved, changed, soft-404, gone, blocked or unreachable.",
  argument: [
    "<inputs...>",
    "URLs, DOIs, documents (PDF, HTML, Markdown, BibTeX, text), folders, tables, or - for a pipe",
  ],
  flags: {
    Dates: [
      ["--at <date>", "when the URLs were cited: compare with the capture nearest this date (default: the newest)"],
    ],
    Network: [
      ["--mode <mode>", "live-only leaves the archives out, and so gives no mementos"],
      ["--collection <folder>", "keep all that is fetched here, files whole"],
      ["--connections <n>", "requests to sites at once (default: 64, and 2 to one host)", "number"],
    ],
  },
  sharedFlags: [
    "atColumn",
    "column",
    "carry",
    "threads",
    ...ARCHIVE,
    "offline",
    "delay",
    "insecure",
    ...LOGIN,
    "shard",
    ...OUTPUT,
    "resume",
  ],
  examples: ["check paper.pdf --at 2015 -o links.csv", "check citations.csv --at-column cited -o links.csv --resume"],
  row: "URL",
  step: { job: check },
  run: writeRows(check),
});
