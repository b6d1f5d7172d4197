import { BacktrawlError } from "../../model/errors.js";
import { withoutCredentials } from "../../model/urls.js";
import type { Report } from "../../run/report.js";
import { listOf } from "../../run/settings.js";
import type { StampOptions } from "./sealing.js";
import { metadataOf, type UploadOptions } from "./targets.js";

function quoted(word: string): string {
  if (/^[\w@%+=:,./-]+$/.test(word)) return word;
  return process.platform === "win32" ? `"${word.replaceAll('"', '""')}"` : `'${word.replaceAll("'", "'\\''")}'`;
}

function commandLine(name: string, folder: string, flags: Record<string, unknown>): string {
  const words = Object.entries(flags).flatMap(([flag, values]) =>
    listOf(values).flatMap((value) => [`--${flag}`, withoutCredentials(String(value))]),
  );
  return ["backtrawl", name, folder.startsWith("-") ? `./${folder}` : folder, ...words].map(quoted).join(" ");
}

export const sealCommand = (folder: string, { tsa, ca }: StampOptions): string =>
  commandLine("seal", folder, { tsa, ca });

export function publishCommand(folder: string, options: UploadOptions): string {
  const { item, upload, reason, visibility, archive, rate, timeout } = options;
  const meta = metadataOf(options).map((pair) => pair.join("="));
  return commandLine("publish", folder, { item, meta, upload, reason, visibility, archive, rate, timeout });
}

/** Says how to finish what a stamp or an upload left undone. It goes as a failure, so that no caller misses it. */
export function reportUnfinished(report: Report, folder: string, commands: string[]): void {
  if (commands.length === 0) return;
  const error = new BacktrawlError(`${folder} keeps all its files. Finish with:\n  ${commands.join(" && ")}`);
  report.fail({ input: folder, error });
  // Its causes have been counted.
  report.count({ failed: -1 });
}
