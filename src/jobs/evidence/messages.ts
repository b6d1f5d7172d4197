// The wording that capture, seal, verify and publish share.
import { quoted } from "../../formats/shell.js";
import { size } from "../../formats/size.js";
import { BacktrawlError } from "../../model/errors.js";
import { counted } from "../../model/figures.js";
import { withoutCredentials } from "../../model/urls.js";
import type { Report } from "../../run/progress.js";
import { listOf } from "../../run/settings.js";
import type { Stamp } from "./proofs.js";

/** A command that the user can paste into a shell. */
export function commandLine(name: string, folder: string, flags: Record<string, unknown>): string {
  const words = Object.entries(flags).flatMap(([flag, values]) =>
    listOf(values).flatMap((value) => [`--${flag}`, withoutCredentials(String(value))]),
  );
  return ["backtrawl", name, folder.startsWith("-") ? `./${folder}` : folder, ...words].map(quoted).join(" ");
}

/** Gives the commands that finish a failed stamp or upload. They go as a failure, so that no caller misses them. */
export function reportUnfinished(report: Report, folder: string, commands: string[]): void {
  if (commands.length === 0) return;
  const error = new BacktrawlError(`${folder} keeps all its files. Finish with:\n  ${commands.join(" && ")}`);
  report.fail({ input: folder, error });
  // The failures that led to it are in the count already.
  report.count({ failed: -1 });
}

/** The first ten problems, each on a line of its own. */
export function problemList(problems: string[]): string {
  const shown = [...problems.slice(0, 10), ...(problems.length > 10 ? [`And ${problems.length - 10} more.`] : [])];
  return shown.map((problem) => `\n  ${problem}`).join("");
}

export function stampLine({ file, authority, time, trusted, root }: Stamp): string {
  return trusted
    ? `${file}: stamped at ${time} by ${authority}, trusted through ${root}.`
    : `${file}: claims ${time} and ${authority}, which is NOT trusted.`;
}

/** A stranger's files choose some of the words, which must neither steer the terminal nor forge a line. */
export const safeLine = (line: string): string => line.replace(/[\p{Cc}\u2028-\u202E\u2066-\u2069]/gu, "\uFFFD");

export const safeText = (lines: string[]): string => lines.map((line) => `${safeLine(line)}\n`).join("");

export const filesText = (files: number, bytes: number): string => `${counted(files, "file")} (${size(bytes)})`;
