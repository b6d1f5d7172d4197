import { size } from "../formats/size.js";
import { counted, figure } from "../model/figures.js";
import type { Progress } from "../run/progress.js";

const BAR = 20;

function duration(seconds: number): string {
  if (seconds < 90) return `${seconds < 10 ? seconds.toFixed(1) : Math.round(seconds)} s`;
  const minutes = Math.round(seconds / 60);
  if (minutes < 90) return `${minutes} min`;
  return minutes < 48 * 60
    ? `${Math.floor(minutes / 60)} h ${minutes % 60} min`
    : `${(minutes / 1440).toFixed(1)} days`;
}

/** How far the run is, how fast it goes and how long it has left: by bytes where it reads files, else by inputs. */
export function progressLine(progress: Progress, seconds: number): string {
  const byBytes = progress.bytes > 0 || Boolean(progress.totalBytes);
  const [done, total] = byBytes ? [progress.bytes, progress.totalBytes] : [progress.inputs, progress.totalInputs];
  const show = byBytes ? size : figure;
  const share = total ? Math.min(done / total, 1) : undefined;
  const bar = share === undefined ? "" : `${"█".repeat(Math.floor(share * BAR)).padEnd(BAR, "░")} `;
  return [
    (done > 0 || total) && `${bar}${show(done)}${total ? ` of ${show(total)}` : ""}`,
    done > 0 && (byBytes ? `${size(done / seconds)}/s` : `${figure((done / seconds) * 60)}/min`),
    share ? `${duration(seconds / share - seconds)} left` : duration(seconds),
    counted(progress.rows, "row"),
    progress.failed > 0 && `${figure(progress.failed)} failed`,
    progress.workers !== undefined && (progress.workers > 0 ? counted(progress.workers, "worker") : "no workers"),
  ]
    .filter(Boolean)
    .join(" · ");
}

/** What the run came to. `row` is what a row is called, such as `link`, and `read` what gave the rows. */
export function summaryLines(progress: Progress, seconds: number, row: string, read = "page"): string[] {
  const { files, bytes, records, pages, fromArchive, rows, failed, workers } = progress;
  const counts = [
    files > 0 && `${counted(files, "file")} (${size(bytes)}), ${counted(records, "record")}`,
    (pages > 0 || files > 0) &&
      counted(pages, read) + (fromArchive > 0 ? ` (${figure(fromArchive)} from the archive)` : ""),
    counted(rows, row),
    failed > 0 && `${figure(failed)} failed`,
  ];
  const [verdicts = [], skipped = []] = [progress.verdicts ?? {}, progress.skipped].map((named) =>
    Object.entries(named)
      .filter(([, count]) => count > 0)
      .sort(([, a], [, b]) => b - a)
      .map(([name, count]) => `${name}: ${figure(count)}`),
  );
  return [
    `${counts.filter(Boolean).join(", ")}, in ${duration(seconds)}${workers ? `, on ${counted(workers, "worker")}` : ""}.`,
    ...(verdicts[0] ? [`Verdicts — ${verdicts.join("; ")}.`] : []),
    ...(skipped[0] ? [`Skipped — ${skipped.join("; ")}.`] : []),
  ];
}
