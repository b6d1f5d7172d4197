import { setMaxListeners } from "node:events";
import type { Encoding } from "../formats/tables/codec.js";
import type { Failure } from "../model/errors.js";
import { type Column, withCarriedColumns } from "../model/rows.js";
import type { Asker } from "../net/fetcher.js";
import { sharedLimiter } from "../net/rate-limiter.js";
import { abortable } from "../net/waiting.js";
import { Reader } from "../read/reader.js";
import { credentialsOf } from "./credentials.js";
import { type Feed, feedOf, survey } from "./feed.js";
import { doubtfulColumns, findHeaders, headersIn } from "./headers.js";
import { digestOf, type Source } from "./identity.js";
import type { Inputs } from "./inputs/inputs.js";
import { openJobInputs } from "./inputs/job-inputs.js";
import type { Job } from "./job.js";
import { mementosOf, unitsOf } from "./listing.js";
import { lookAhead } from "./look-ahead.js";
import type { ReadOptions, RenderOptions } from "./options.js";
import { inOrder, untilLoggedOut, untilOutage } from "./order.js";
import type { Engine, KeptPart, LastStep, PlacedPart } from "./part.js";
import { openReport, type Report } from "./progress.js";
import type { Coordinator } from "./queue/coordinator.js";
import { openQueue } from "./queue/open.js";
import { settingsOf, withArchivesUnsigned } from "./settings.js";
import { divide, limiterOfShare, refuseWholeRunSteps, type ShardShare } from "./shard.js";
import type { Listing, ParsedInput, Placed, Position } from "./unit.js";
import type { RunWatcher } from "./watcher.js";

/** Units are listed this far ahead of the work when someone watches, so that the total is known early. */
const UNITS_AHEAD = 10_000;

/** How far a resumed run has come through the inputs. */
export interface Reached {
  /** The last source that was begun, and its cursor if it was not finished. */
  source: Source | undefined;
  after: string | undefined;
  /** Sources that were taken from the feed, and not begun. */
  ahead: Source[];
}

/** A job with its inputs open. */
export interface Session {
  columns: Column[];
  /** What `columns` would be if no page had named any. */
  columnsWithoutHeaders: Column[];
  /** The last of `columns`, under their names in the input. */
  carried: Column[];
  /** What a resumed run must have in common with this one. */
  fixed: Record<string, unknown>;
  inputPaths: string[];
  /** The archive files among the inputs, but for those that their servers don't give. */
  inputFiles(): Promise<string[]>;
  feed: Feed;
  /** The sources of all shards, if this run is one. */
  allShards: Feed["all"] | undefined;
  /** Set when workers elsewhere do the work. */
  queue: Coordinator | undefined;
  report: Report;
  steps: LastStep[];
  failuresAreRows: boolean;
  hasUnfinishedInput(): boolean;
  /** A digest of the files and folders in which revisits find their originals. */
  originals(): Promise<string>;
  onNotice: ReadOptions["onNotice"];
  unitsOf(source: Placed<ParsedInput>, after?: string): AsyncIterable<Placed>;
  remaining(reached?: Reached): AsyncIterable<Placed>;
  /** Works on several units at once, and gives their parts in order. */
  parts(
    units: AsyncIterable<Placed | KeptPart>,
    options?: { encoding?: Encoding; resumed?: boolean },
  ): AsyncIterable<PlacedPart>;
  close(): Promise<void>;
}

/** What is known of the output that a run is to continue. */
export interface Resuming {
  /** The `fixed` options of the run that began it. Undefined if there is no output yet. */
  begun: Job["fixed"] | undefined;
}

export async function openSession(
  job: Job,
  given: Inputs,
  options: ReadOptions & RenderOptions,
  resuming?: Resuming,
): Promise<Session> {
  const settings = settingsOf(withArchivesUnsigned(options));
  const credentials = credentialsOf(options, settings.archives);
  const { shard } = settings;
  if (shard) refuseWholeRunSteps(job);
  const report = openReport(options);
  const ending = new AbortController();
  const signal = options.signal ? AbortSignal.any([options.signal, ending.signal]) : ending.signal;
  setMaxListeners(0, signal);
  signal.throwIfAborted();
  const { onNotice, watcher } = options;
  const { want, isPanel, reads } = job;
  if (options.assets && !settings.render && reads !== "files") {
    onNotice?.("Without --render, --assets fetches nothing here. To keep whole pages, use crawl or download.");
  }
  const { sample, per } = settings;
  const list = (listing: Listing): AsyncIterable<ParsedInput> => mementosOf(listing, listingContext);
  const trustsCells = resuming?.begun !== undefined && !resuming.begun.checksCells;
  const opening = { options, settings, credentials, report, signal, list, trustsCells };
  const { inputs, remoteFiles, onPrivate, endInputs } = await openJobInputs(job, given, opening);
  let share: ShardShare | undefined;
  let queue: Coordinator | undefined;
  const whole = feedOf(inputs, signal);
  try {
    share = shard && (await abortable(divide(shard, whole, { piped: !inputs.again, isPanel }), signal));
    queue = await openQueue(options, report, signal);
  } catch (error) {
    whole.close();
    await Promise.all([inputs.close(), remoteFiles.close()]);
    throw error;
  }
  const feed = share?.feed ?? whole;
  const onFailure = queue ? toldOnce(report) : report.fail;
  const reader = new Reader({
    ...settings,
    onNotice,
    onFailure,
    credentials,
    onPrivate,
    remoteFiles,
    onOpen: watcher?.opened,
    downloads: reads === "files",
    limiter: queue || shard ? limiterOfShare(queue?.limiter ?? sharedLimiter(), shard) : undefined,
    originals: [...(want === "listings" ? inputs.paths : []), ...settings.originals],
  });
  const expand = share?.unitsOf ?? unitsOf;
  const steps: LastStep[] = [];
  const pick = sample?.pick ?? "first";
  const filter = { ...job.filter, per, pick };
  const command = digestOf(JSON.stringify([job.name, job.fixed, shard]));
  const askerAt = ({ source, cursor }: Position): Asker | undefined =>
    settings.collection === undefined
      ? undefined
      : { command, place: cursor ? `${source}/${digestOf(cursor)}` : `${source}` };
  const listingContext = {
    askerAt,
    reader,
    signal,
    onNotice,
    filter,
    readsPages: want === "pages",
    reads,
    panel: isPanel ? settings.range : undefined,
  };
  let engine: Engine | undefined;
  let originals: Promise<string> | undefined;

  // To learn the size of a file whose server sends no ranges, the survey would fetch all of it.
  const isSurveyOver = (): boolean => signal.aborted || remoteFiles.hasCopies;

  async function* remaining(reached?: Reached): AsyncGenerator<Placed> {
    let totalInputs = 0;
    const next = async (): Promise<Source | undefined> => reached?.ahead.shift() ?? feed.next();
    let source = reached?.after === undefined ? await next() : reached.source;
    // The reading proper meets the same errors, and reports them in their place.
    if (source && options.onProgress)
      survey(inputs, source.position.source, report, isSurveyOver, share?.measure()).catch(() => {});
    for (let after = reached?.after; source; source = await next(), after = undefined) {
      for await (const placed of expand(source, listingContext, after)) {
        if (placed.unit.kind !== "range" && !("closes" in placed.unit)) totalInputs++;
        yield placed;
      }
    }
    report.expect({ totalInputs });
    endInputs();
  }

  /** A collection notes which input got each answer, since two may ask for the same page and get different ones. */
  function withAskers<T extends Placed | KeptPart>(units: AsyncIterable<T>): AsyncIterable<T> {
    async function* marked(): AsyncGenerator<T> {
      for await (const placed of units) {
        const isPage = !("kept" in placed) && placed.unit.kind !== "range" && placed.unit.kind !== "settled";
        yield isPage ? { ...placed, unit: { ...placed.unit, asker: askerAt(placed.position) } } : placed;
      }
    }
    return settings.collection === undefined ? units : marked();
  }

  const openEngine = async (encoding?: Encoding): Promise<Engine> =>
    job.engine({
      name: job.name,
      reads,
      settings,
      reader,
      signal,
      encoding,
      isWatched: steps.length > 0,
      inputFiles: feed.files,
      sharesItsPeriod: feed.sharesItsPeriod,
      queue,
      onNotice,
      onFailure,
    });

  function isUp({ unit }: PlacedPart): Promise<boolean> {
    const archive = unit && "archive" in unit ? unit.archive : settings.archives[0];
    // The page has nothing to do with the run, since any answer of the archive's own will do.
    return reader.isUp({ url: "http://example.com/", memento: { archive, timestamp: "" }, signal });
  }

  async function close(): Promise<void> {
    ending.abort();
    await engine?.close();
    for (const step of steps) step.close?.();
    feed.close();
    await Promise.all([reader.close(), inputs.close(), queue?.close()]);
  }

  /** Every shard looks at the start of the whole run, so that all get the same columns. */
  async function* unitsOfAllShards(): AsyncGenerator<Placed> {
    for await (const source of whole.all()) yield* unitsOf(source, { ...listingContext, onNotice: undefined });
  }

  let headers = job.headers && headersIn(resuming?.begun);
  try {
    if (settings.render) await reader.prepareBrowser({ starts: !queue });
    await reader.archives.answers.replayer();
    if (job.headers && !headers) {
      engine = await openEngine();
      const found = await findHeaders(withAskers(unitsOfAllShards()), engine, job.headers.search, {
        signal,
        isUp: async (failed) => settings.offline || (resuming !== undefined && isUp(failed)),
      });
      ({ headers, engine } = found);
      if (shard && found.missed) report.fail(doubtfulColumns(found.missed));
    }
  } catch (error) {
    await close();
    throw error;
  }
  const { columns, lastSteps } = job.headers?.with(headers ?? []) ?? job;
  steps.push(...(lastSteps?.() ?? []));

  return {
    columns: withCarriedColumns(columns, inputs.carried),
    columnsWithoutHeaders: withCarriedColumns(job.columns, inputs.carried),
    carried: inputs.carried,
    fixed: {
      job: job.name,
      ...job.fixed,
      headers,
      checksCells: !trustsCells || undefined,
      signedIn: credentials.areGiven || undefined,
      per,
      pick: pick === "first" ? undefined : pick,
      "from and to": settings.range,
      render: settings.render && true,
      "wait-for": settings.render?.waitFor,
      scroll: settings.render?.scroll || undefined,
      assets: settings.render?.assets || undefined,
      ...share?.fixed,
    },
    inputPaths: inputs.paths,
    async inputFiles() {
      const opened = await Promise.allSettled((await feed.files()).map((file) => remoteFiles.pathOf(file)));
      return opened.flatMap((result) => (result.status === "fulfilled" ? result.value : []));
    },
    feed,
    allShards: share && whole.all,
    queue,
    report,
    steps,
    failuresAreRows: job.failuresAreRows ?? false,
    hasUnfinishedInput: inputs.someUnfinished,
    originals() {
      originals ??= feed.files().then((files) => digestOf([...files, ...settings.originals].sort().join("\n")));
      return originals;
    },
    onNotice,
    unitsOf: (source, after) => expand(source, listingContext, after),
    remaining: (reached) =>
      options.onProgress ? lookAhead(remaining(reached), () => 1 / UNITS_AHEAD, signal) : remaining(reached),
    async *parts(units, { encoding, resumed = false } = {}) {
      engine ??= await openEngine(steps.every((step) => step.onlyWatches) ? encoding : undefined);
      const logins = await reader.logins();
      const ordered = inOrder(withAskers(units), engine, signal);
      const isLenient = resumed || job.citing !== undefined;
      const admitted = logins ? untilLoggedOut(ordered, logins, { isLenient, signal }) : ordered;
      const parts = untilOutage(admitted, async (failed) => settings.offline || (resumed && isUp(failed)));
      yield* watcher?.worked ? watched(parts, watcher.worked) : parts;
    },
    close,
  };
}

async function* watched(
  parts: AsyncIterable<PlacedPart>,
  worked: NonNullable<RunWatcher["worked"]>,
): AsyncGenerator<PlacedPart> {
  for await (const part of parts) {
    if (part.unit) worked(part.unit, part.failures);
    yield part;
  }
}

/** Every worker that opens a local archive meets the same damage. */
function toldOnce(report: Report): (failure: Failure) => void {
  const told = new Set<string>();
  return (failure) => {
    const text = `${failure.input} ${failure.error.message}`;
    if (!told.has(text)) report.fail(failure);
    told.add(text);
  };
}
