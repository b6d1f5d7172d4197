import type { Rows } from "../../run/rows.js";
import { type CommandOptions, describeJob, lazyRows } from "../entry.js";
import { CA, OUTPUT } from "../flags.js";
import type { RerunOptions, RerunRow } from "./rerun.js";

export type { RerunOptions, RerunRow };

/**
 * Repeats each step of a study from its kept pages, and says whether its outputs come out the same. It asks no server,
 * and writes nothing in the folder. `onFailure` is told why a step isn't `same`.
 */
export function rerun(folder: string, options: RerunOptions = {}): Rows<RerunRow> {
  return lazyRows(async () => (await import("./rerun.js")).rerun(folder, options));
}

describeJob({
  name: "rerun",
  group: "Prove",
  summary: "repeat a study's steps offline, and compare their outputs",
  description:
    "Gives a row per step: step, command, output, result. The result is same, differs or failed, " +
    "and the exit code is 0 only if all are the same. It contacts no server, and writes nothing in the folder.",
  argument: ["<folder>", "a study: a folder with steps/"],
  flags: {
    Options: [
      ["--report <file>", "also write a methods appendix, as HTML"],
      ["--inputs <path>", "a file or folder in which to look for the inputs that the study doesn't hold", "repeated"],
      CA,
    ],
  },
  sharedFlags: ["threads", ...OUTPUT],
  examples: ["rerun study", "rerun study --report methods.html", "rerun study --inputs /archive/harvests"],
  row: "step",
  resumeHint: "",
  async run(folder: string, options: CommandOptions<RerunOptions>, { output, setExitCode }) {
    const onFailure: RerunOptions["onFailure"] = (failure) => {
      setExitCode(1);
      options.onFailure(failure);
    };
    await rerun(folder, { ...options, onFailure }).writeTo(output, options);
  },
});
