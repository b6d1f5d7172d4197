// The whole scrape that the selector builder runs, into a temporary file. A source has one at a time.

import { createReadStream, existsSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { SelectorsStoppedError, UsageError } from "../../model/errors.js";
import { storing } from "../../storage/errors.js";
import { temporaryPath } from "../../storage/temporary.js";
import { scrape } from "../scrape/index.js";
import { planOf } from "../scrape/plan.js";
import { commandOf, type DraftJob, jobOf, type ScrapeDraft } from "./draft.js";
import { type CaptureSource, perSource } from "./source.js";
import { FailureSample, problemOf, readable, reportingTo, type WorkStatus } from "./work-status.js";

export interface TableStatus extends WorkStatus {
  /** Only a table that is `finished` has all pages, and even that lacks those that `failed`. */
  state: "running" | "finished" | "stopped" | "broke off" | "failed";
  /** Names the file as it is now, so that no later one is downloaded in its place. */
  version: string;
  /** The command that makes the same table. */
  command: string;
  /** Why it broke off or failed. */
  problem?: string;
  failures: FailureSample;
  /** Once it has ended: the rows in the file, and for each field those that lack its value with no `error` to say why. */
  rows: number;
  blanks: [name: string, rows: number][];
}

async function countsIn(path: string, names: string[]): Promise<Pick<TableStatus, "rows" | "blanks">> {
  const { openTable } = await import("../../formats/tables/read.js");
  const blanks = new Map<string, number>();
  let rows = 0;
  const table = existsSync(path) ? await openTable(path, { name: "The table", knownColumns: ["url"] }) : undefined;
  for await (const { cells } of table?.rows ?? []) {
    rows++;
    for (const name of cells.error ? [] : names) if (!cells[name]) blanks.set(name, (blanks.get(name) ?? 0) + 1);
  }
  return { rows, blanks: [...blanks] };
}

class TableRun {
  #folder: ReturnType<typeof temporaryPath> | undefined;
  #current: { job: DraftJob; status: TableStatus; stopping: AbortController; ended: Promise<void> } | undefined;
  #runs = 0;

  constructor(private readonly source: CaptureSource) {
    source.atClose(async () => {
      await this.stop();
      this.#folder?.remove();
    });
  }

  get #path(): string {
    this.#folder ??= temporaryPath();
    return join(this.#folder.path, "scraped.csv");
  }

  status(): (TableStatus & { failed: number }) | null {
    const status = this.#current?.status;
    if (!status) return null;
    return { ...status, failed: status.progress?.failed ?? 0, notice: this.source.pause() ?? status.notice };
  }

  /** Replaces the last table. */
  async start(draft: ScrapeDraft): Promise<void> {
    const job = jobOf(this.source, draft, await this.source.sample(draft, 1));
    await planOf(job.fields);
    this.#requireIdle();
    const folder = join(this.#path, "..");
    storing(folder, () => {
      rmSync(folder, { recursive: true, force: true });
      mkdirSync(folder, { mode: 0o700 });
    });
    this.#run(job);
  }

  /** Goes on with the last table, and tries the temporary failures again. */
  resume(): void {
    this.#requireIdle();
    if (!this.#current) throw new UsageError("There is no table to go on with. Get a new one.");
    this.#run(this.#current.job);
  }

  async stop(): Promise<void> {
    this.#current?.stopping.abort();
    await this.#current?.ended;
  }

  bytes(version: string | null): AsyncIterable<Uint8Array> {
    this.#requireIdle();
    if (version !== this.status()?.version || !existsSync(this.#path))
      throw new UsageError("That table has been replaced. Reload the page.");
    return createReadStream(this.#path);
  }

  #requireIdle(): void {
    if (this.status()?.state === "running") throw new UsageError("A table is being made. Wait for it, or stop it.");
  }

  #run(job: DraftJob): void {
    const version = `${Date.now()}-${++this.#runs}`;
    const command = commandOf(job);
    const status: TableStatus = {
      state: "running",
      version,
      command,
      failures: new FailureSample(),
      rows: 0,
      blanks: [],
    };
    const stopping = new AbortController();
    this.#current = { job, status, stopping, ended: this.#write(job, status, stopping.signal) };
  }

  async #write({ inputs, pages, fields }: DraftJob, status: TableStatus, signal: AbortSignal): Promise<void> {
    const ending: Pick<TableStatus, "state" | "problem"> = { state: "finished" };
    function fail(error: unknown): void {
      ending.state = error instanceof SelectorsStoppedError ? "broke off" : "failed";
      const message = problemOf(error);
      // A break-off's last line advises flags, where the app has buttons.
      ending.problem = readable(ending.state === "failed" ? message : message.replace(/^Stopped: |\n.*$/g, ""));
    }
    try {
      await scrape(inputs, {
        ...pages,
        ...fields,
        signal,
        ...reportingTo(status),
        onFailure: status.failures.add,
      }).writeTo(this.#path, { resume: true });
    } catch (error) {
      if (signal.aborted) ending.state = "stopped";
      else fail(error);
    }
    Object.assign(status, await countsIn(this.#path, Object.keys(fields.fields ?? {})).catch(fail), ending);
  }
}

export const tableRunOf: (source: CaptureSource) => TableRun = perSource((source) => new TableRun(source));
