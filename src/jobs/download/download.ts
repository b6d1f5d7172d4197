import { resolve } from "node:path";
import type { Writable } from "node:stream";
import { isoDate } from "../../model/dates.js";
import { UsageError } from "../../model/errors.js";
import { matchesAny, type PatternOptions, type Patterns, patternsOf } from "../../model/patterns.js";
import { type Batch, type Cell, type Column, rowsOf, withCarried } from "../../model/rows.js";
import { mixedRowsError } from "../../run/credentials.js";
import { finished } from "../../run/finish.js";
import { digestOf } from "../../run/identity.js";
import type { Inputs } from "../../run/inputs/inputs.js";
import type { Job } from "../../run/job.js";
import type { OutputOptions, ReadOptions, ViaOptions } from "../../run/options.js";
import { formatOf, writeTable } from "../../run/output/write-table.js";
import type { PlacedPart } from "../../run/part.js";
import type { Rows } from "../../run/rows.js";
import { openSession, type Session } from "../../run/session.js";
import { listOf, namesIn, type Settings, settingsOf, viaOf, withArchivesUnsigned } from "../../run/settings.js";
import type { Placed } from "../../run/unit.js";
import { listedAs, mimeTest } from "../mementos/mementos.js";
import { Assets, type DownloadUnit } from "./assets.js";
import { type DownloadFilter, downloadEngine } from "./engine.js";
import { DownloadFolder } from "./folder.js";
import { GivenCaptures, type PageContext } from "./given.js";
import { makeLinksLocal } from "./local-links.js";
import { type ClaimedOutput, claimOutput } from "./outputs.js";
import { AddressParser } from "./parser.js";
import { noteRedirects } from "./redirects.js";
import { DownloadState, type Fetched } from "./state.js";

export interface DownloadOptions
  extends Omit<ReadOptions, "queue" | "queueFolder" | "shard">,
    ViaOptions,
    PatternOptions {
  /** The folder for the files. Those that it holds already are never replaced. */
  dir: string;
  /** Media types such as `application/pdf` or `image/*`. Assets may have any. Default: any. */
  mime?: string | readonly string[];
  /** Takes only the URLs that match. Assets needn't. */
  match?: Patterns;
  /** Adds what each page needs to be shown, at the page's date and from any host. */
  assets?: boolean;
  /** Points the addresses in pages and style sheets at the downloaded files, and makes all others absolute. */
  localLinks?: boolean;
  /** Also packs the files, as captured, into this WACZ. */
  wacz?: string;
  /** Replaces a file at `wacz` that this call didn't write. */
  force?: boolean;
}

export type DownloadRow = {
  url: string;
  date: string | null;
  read_from: string;
  /** From `dir`, with `/` between its parts. Null if it failed. */
  file: string | null;
  /** Of the bytes as captured, before links were made local. */
  sha256: string | null;
  bytes: number | null;
  error: string | null;
};

const COLUMNS: Column[] = [
  ...["url", "date", "read_from", "file", "sha256"].map((name) => ({ name })),
  { name: "bytes", type: "integer" },
  { name: "error" },
];

const oneRow = (cells: Cell[], carried: Cell[] | undefined): Batch => withCarried({ length: 1, cells }, carried);

function filterOf(options: DownloadOptions): DownloadFilter & Pick<Job, "filter"> {
  const types = namesIn(options.mime).map((name) => name.toLowerCase());
  const match = patternsOf("--match", options.match, options);
  const [hasType, matches, via] = [mimeTest(types), matchesAny(match), viaOf(options)];
  const listed: Job["filter"] = {
    matches: match.length > 0 ? matches : undefined,
    wanted: listedAs(types),
  };
  return { hasType, matches, via, stored: [types, match], filter: via ? undefined : listed };
}

/** One run of the job, with its inputs open and its folder locked. */
class DownloadRun {
  readonly #stop = new AbortController();
  readonly #signal: AbortSignal;
  readonly #parser: AddressParser;
  readonly #assets: Assets;

  private constructor(
    readonly session: Session,
    private readonly given: GivenCaptures,
    private readonly settings: Settings,
    private readonly options: DownloadOptions,
    private readonly command: string,
  ) {
    this.#signal = AbortSignal.any([this.#stop.signal, ...listOf(options.signal)]);
    this.#parser = new AddressParser(given, settings.threads, this.#signal);
    this.#assets = new Assets(this.#parser, settings, session.report.fail);
  }

  static async open(inputs: Inputs, options: DownloadOptions): Promise<DownloadRun> {
    if (!options?.dir) throw new UsageError("Name the folder for the files with -d.");
    if ((options as ReadOptions).queue ?? (options as ReadOptions).shard) {
      throw new UsageError("A download has its folder to itself, so it takes no queue or shard.");
    }
    const filter = filterOf(options);
    let given: GivenCaptures;
    const job: Job = {
      name: "download",
      want: "pages",
      reads: "files",
      takesSites: true,
      pageByPage: true,
      columns: COLUMNS,
      failuresAreRows: true,
      filter: filter.filter,
      fixed: { filter: filter.stored, via: filter.via },
      engine: (context) => downloadEngine(context, given, filter),
    };
    const session = await openSession(job, inputs, options);
    try {
      given = new GivenCaptures(new DownloadFolder(options.dir, await DownloadState.open(options.dir)));
    } catch (error) {
      await session.close();
      throw error;
    }
    const settings = settingsOf(withArchivesUnsigned(options));
    const named = [inputs].flat().filter((input) => typeof input === "string");
    const { signedIn, checksCells, ...fixed } = session.fixed;
    const command = digestOf(JSON.stringify([named, fixed, settings.at, settings.scope]));
    const run = new DownloadRun(session, given, settings, options, command);
    if (given.folder.state.wasSignedIn(command, signedIn === true) && !signedIn) {
      await run.close();
      throw mixedRowsError(`This download in ${options.dir}`, true, "name another folder");
    }
    return run;
  }

  claim(output: string | Writable, force: boolean | undefined): ClaimedOutput {
    const { command, session, given } = this;
    return claimOutput(output, { state: given.folder.state, command, inputPaths: session.inputPaths, force });
  }

  /** Does all of the work. The rows come as their files get their names. */
  async *batches(wacz: ClaimedOutput | undefined): AsyncGenerator<Batch> {
    const { session, options, given } = this;
    yield* this.#rowsOf(session.remaining());
    if (options.assets) for await (const units of this.#assets.rounds()) yield* this.#rowsOf(units);
    if (options.localLinks || wacz)
      await noteRedirects(given, await session.inputFiles(), this.settings.within, this.#signal);
    if (options.localLinks) await makeLinksLocal(this.#parser, session.report.fail);
    if (wacz) await (await import("./wacz.js")).packWacz(given, wacz, options.signal, session.report.fail);
  }

  async *#rowsOf(units: AsyncIterable<Placed>): AsyncGenerator<Batch> {
    const { session, given } = this;
    const parts = this.#placed(session.parts(units, { resumed: given.folder.state.isResumed }));
    for await (const { batches } of finished(parts, session)) yield* batches;
  }

  /** Names each part's file, and gives it its row. An asset has one only the first time that it is found or missed. */
  async *#placed(parts: AsyncIterable<PlacedPart>): AsyncGenerator<PlacedPart> {
    const { given } = this;
    for await (const part of parts) {
      const unit = part.unit as DownloadUnit;
      const fetched = part.note as Fetched | undefined;
      const outcome = fetched ? "found" : part.failures[0]?.error.passing ? "failing" : "absent";
      const isNamed = unit.asset ? this.#assets.settle(unit.asset, outcome) : true;
      const failures = isNamed ? part.failures : [];
      const batches = failures.flatMap(({ page, error, carried }) =>
        page ? oneRow([page.url, page.date ?? null, page.readFrom, null, null, null, error.message], carried) : [],
      );
      if (fetched) {
        const { url, instant, readFrom, sha256, bytes } = fetched;
        const file = await given.folder.place(fetched);
        if (fetched.isPrivate) this.session.report.count({ isPrivate: true });
        this.options.watcher?.wrote?.(given.folder.pathOf(file));
        const isNew = given.add(fetched, file, unit.asset?.page ?? this.#contextOf(unit, fetched));
        if (unit.asset && !isNew) continue;
        batches.push(oneRow([url, isoDate(instant), readFrom, file.name, sha256, bytes, null], unit.carried));
      }
      yield { ...part, failures, batches };
    }
  }

  #contextOf(unit: DownloadUnit, { instant, archive, isDated }: Fetched): PageContext {
    const isOfSite = unit.kind === "memento" && unit.nearest !== undefined;
    const isOneCopy = !isDated && this.options.atColumn === undefined && (isOfSite || this.settings.at !== undefined);
    return { instant, archive, isDated, isOneCopy, carried: unit.carried, depth: 0 };
  }

  async close(): Promise<void> {
    this.#stop.abort();
    await Promise.all([this.session.close(), this.#parser.close()]).finally(() => this.given.folder.state.close());
  }
}

export function download(inputs: Inputs, options: DownloadOptions): Rows<DownloadRow> {
  function claimWacz(run: DownloadRun, force = options.force): ClaimedOutput | undefined {
    const wacz = options.wacz === undefined ? undefined : run.claim(options.wacz, force);
    if (wacz && typeof wacz.destination !== "string")
      throw new UsageError("--wacz needs a file, not a device or a pipe.");
    return wacz;
  }

  async function* rows(): AsyncGenerator<DownloadRow, void, undefined> {
    const run = await DownloadRun.open(inputs, options);
    try {
      for await (const batch of run.batches(claimWacz(run))) {
        yield* rowsOf(batch, run.session.columns) as Iterable<DownloadRow>;
      }
    } finally {
      await run.close();
    }
    run.session.report.finish();
  }

  async function writeTo(output: string | Writable, how: OutputOptions = {}): Promise<void> {
    // Refuses an unknown format before the folder is made.
    formatOf(output, how);
    if (typeof output === "string" && options?.wacz && resolve(output) === resolve(options.wacz)) {
      throw new UsageError(`-o and --wacz both name ${output}. Give each a file of its own.`);
    }
    const run = await DownloadRun.open(inputs, options);
    try {
      const [table, wacz] = [run.claim(output, how.force), claimWacz(run, how.force)];
      async function* batches(): AsyncGenerator<Batch> {
        yield* run.batches(wacz);
        table.beforeReplacing();
      }
      await writeTable(run.session.columns, batches(), table.destination, { ...how, force: true }, run.session.report);
      table.afterReplacing();
    } finally {
      await run.close();
    }
    run.session.report.finish();
  }

  return Object.assign(rows(), { writeTo });
}
