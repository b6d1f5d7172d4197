import pLimit from "p-limit";
import { mayBeDocument } from "../../formats/document-kind.js";
import { isRedirect, isSuccess, limited } from "../../model/capture.js";
import { type DateInput, isoDate } from "../../model/dates.js";
import { LoginNeededError, NotKeptError, UnavailableError, UsageError } from "../../model/errors.js";
import { costsOneInput, plainError } from "../../model/failures.js";
import { flawsOfBody } from "../../model/flaws.js";
import { RecentMap } from "../../model/recent.js";
import { batchOf, type Column, withCarried } from "../../model/rows.js";
import { archivedPageKey, webUrl, withoutCredentials } from "../../model/urls.js";
import { checkOptions, onTurn } from "../../net/fetcher.js";
import { isPublicAddress } from "../../net/privacy.js";
import { UnderWay } from "../../net/waiting.js";
import { isChallenge } from "../../read/challenge.js";
import { mayBePage, pageBody } from "../../read/page.js";
import type { Inputs } from "../../run/inputs/inputs.js";
import type { JobContext } from "../../run/job.js";
import type {
  ArchiveOptions,
  CredentialOptions,
  JobOptions,
  KeepOptions,
  ReadOptions,
  TableOptions,
} from "../../run/options.js";
import { begun, type Engine, type Part, settledPart } from "../../run/part.js";
import { Pool } from "../../run/pool.js";
import { type Rows, runJob } from "../../run/rows.js";
import { connectionsOf, settingsOf } from "../../run/settings.js";
import type { PageUnit, SettledUnit } from "../../run/unit.js";
import { citingFiles } from "./documents.js";
import { type Gist, similarityOf } from "./likeness.js";
import { type GistReader, liveWeb } from "./live.js";
import { type CitableMemento, citableMemento } from "./memento.js";
import type { CheckTask } from "./thread.js";
import { judge, type LinkVerdict, type SiteRequests } from "./verdict.js";

export interface CheckOptions
  extends JobOptions,
    TableOptions,
    ArchiveOptions,
    CredentialOptions,
    KeepOptions,
    Pick<ReadOptions, "atColumn" | "delay" | "threads" | "insecure" | "shard"> {
  /** When the URLs were cited. Without it no page is `changed`, and `memento` is the newest capture. */
  at?: DateInput;
  /** `live-only` asks no archive, and so gives no mementos. Default: `fallback`, which asks both. */
  mode?: "fallback" | "live-only";
  /** Requests to sites at once, which may all go to one host. Default: 64, and 2 to one host. */
  connections?: number;
}

export type CheckRow = {
  url: string;
  /** Null for a row of a table that couldn't be checked, as for a bad date. */
  verdict: LinkVerdict | null;
  status: number | null;
  /** The address that answered, after redirects. */
  final_url: string | null;
  memento: string | null;
  memento_date: string | null;
  /** The share of the memento's main text that today's page has, from 0 to 1. */
  similarity: number | null;
  error: string | null;
};

const COLUMNS: Column[] = [
  { name: "url" },
  { name: "verdict" },
  { name: "status", type: "integer" },
  { name: "final_url" },
  { name: "memento" },
  { name: "memento_date" },
  { name: "similarity", type: "number" },
  { name: "error" },
];

const CONNECTIONS = { all: 64, host: 2 };
/** So many URLs are begun at once, so that a list that is sorted by host still keeps many hosts busy. */
const AHEAD = 5000;
/** A larger PDF or text is not compared. */
const MAX_FILE_BYTES = 4 * 1024 * 1024;

export function check(inputs: Inputs, options: CheckOptions = {}): Rows<CheckRow> {
  const { connections = CONNECTIONS.all } = options;
  return runJob(inputs, { ...options, connections: options.connections ?? CONNECTIONS.host }, () => {
    checkOptions({ userAgent: options.userAgent });
    const { mode } = settingsOf(options);
    if (mode !== "fallback" && mode !== "live-only") {
      throw new UsageError(`--mode ${mode}: check always reads the live site. Leave it out, or give live-only.`);
    }
    return {
      name: "check",
      want: "urls",
      citing: citingFiles(options.signal),
      columns: COLUMNS,
      fixed: { mode },
      failuresAreRows: true,
      engine: (context) => checkEngine(context, connections),
    };
  });
}

function gistReader(pool: Pool<CheckTask, Gist>, signal: AbortSignal): GistReader {
  return async (capture, { url: asked, isDated }) => {
    const { status, headers, flaws } = capture;
    const type = headers["content-type"];
    const length = Number(headers["content-length"] ?? (isDated || /^text\/plain/i.test(type ?? "") ? 0 : Infinity));
    const isPage = mayBePage(type);
    try {
      if (isChallenge(capture)) return { isChallenge: true };
      if (isRedirect(capture) || !(isPage || (mayBeDocument(type) && length <= MAX_FILE_BYTES))) return {};
      const start = { headers, flaws, body: () => limited(capture.body(), MAX_FILE_BYTES) };
      const body = await pageBody(isPage ? capture : start, "documents");
      if (!body || !isSuccess(status)) return { isChallenge: isChallenge(capture, body) };
      const page = { url: capture.url, date: capture.date, status, headers, readFrom: capture.readFrom };
      const gist = await pool.run({ body, page, asked }, { bytes: body.length, signal });
      // What is missing from a cut page has not changed.
      return flawsOfBody(flaws).length > 0 && !capture.archive ? { ...gist, text: undefined } : gist;
    } catch (error) {
      // It has answered, whatever becomes of its body.
      const mayPass = error instanceof NotKeptError || (capture.archive && error instanceof UnavailableError);
      if (!costsOneInput(error) || mayPass) throw error;
      return {};
    } finally {
      capture.discard?.();
    }
  };
}

/** A table's row that has a URL keeps its place, though it can't be checked. */
function unchecked(unit: SettledUnit): Part {
  const part = settledPart(unit);
  const [failure] = part.failures;
  if (!failure || !webUrl(failure.input)) return part;
  const row = { url: failure.input, error: failure.error.message };
  const failures = [{ ...failure, page: { url: failure.input, readFrom: "live" } }];
  return { ...part, failures, batches: [withCarried(batchOf([row], COLUMNS), unit.carried)] };
}

/** What an offline run can't know is no verdict on the URL. */
function notKept(url: string, error: unknown): Part {
  if (!(error instanceof NotKeptError)) throw error;
  return unchecked({ kind: "settled", failures: [{ input: withoutCredentials(url), error: plainError(error) }] });
}

async function checkEngine(context: JobContext, connections: number): Promise<Engine> {
  const { settings, signal } = context;
  const module = new URL("./thread.js", import.meta.url).href;
  const pool = new Pool<CheckTask, Gist>({ module, threads: settings.threads, signal });
  const readGist = gistReader(pool, signal);
  const web = liveWeb(context, connections, readGist);
  const isPublic =
    settings.mode !== "live-only" &&
    !settings.offline &&
    (await Promise.all(settings.archives.map(isPublicAddress))).includes(true);
  const withArchive = pLimit(isPublic ? Math.min(connections, connectionsOf({})) : connections);
  /** A URL that comes again soon is asked for once. */
  const checked = new RecentMap<string, Promise<Part>>(AHEAD);
  const underWay = new UnderWay();

  async function checkUrl(given: string, { at, linkedFrom, asker }: PageUnit & { kind: "live" }): Promise<Part> {
    const url = withoutCredentials(given);
    const isDated = at !== undefined;
    const fromArchive = async (): Promise<CitableMemento> => {
      signal.throwIfAborted();
      // What lies behind a login is not for an archive to hear of.
      const { archives, credentials } = context.reader;
      const isCovered = credentials.covers(url);
      // An offline run may have no credentials, and then goes by what the run that had them noted.
      const wasCovered =
        (isCovered || settings.offline) && (await archives.answers.fact(["private", url], async () => isCovered));
      const isPrivate = url !== given || wasCovered;
      return settings.mode === "live-only" || isPrivate ? {} : citableMemento(url, { at, asker }, context, readGist);
    };
    const [response, memento] = await Promise.all([
      web.request({ url: given, linkedFrom, isDated, asker }),
      withArchive(fromArchive),
    ]);
    const live = "error" in response ? undefined : response;
    const wall = "error" in response && response.error instanceof LoginNeededError ? response.error : undefined;
    const similarity = similarityOf(memento.gist, live?.gist);
    const isOwn = archivedPageKey(memento.head?.url ?? "") === archivedPageKey(url);
    const site: SiteRequests = {
      probe: (near, from, turn) => web.probe(near, from ?? (near === given ? linkedFrom : given), turn),
      requestAgain: () => web.request({ url: given, linkedFrom, isDated, asker: onTurn(asker, "again") }),
    };
    const { verdict, reason, isOpen } = await judge(given, response, { similarity, isDated, isOwn }, site);

    const isAlive = verdict === "ok" || verdict === "moved";
    const isUncompared =
      isAlive && isDated && memento.gist?.text && !live?.gist.text && mayBePage(live?.head.headers["content-type"]);
    const archiveError = memento.error && `The archive gave no answer: ${memento.error.message}`;
    const notes = [reason, isUncompared && "Today's text can't be read, so it wasn't compared.", archiveError];
    const row: CheckRow = {
      url,
      verdict,
      status: live?.head.status ?? wall?.status ?? null,
      final_url: live?.head.url ?? null,
      memento: memento.head?.readFrom ?? null,
      memento_date: memento.head ? isoDate(memento.head.date) : null,
      similarity: verdict === "blocked" ? null : (similarity ?? null),
      error: withoutCredentials(notes.filter(Boolean).join(" ")) || null,
    };
    // The verdicts are worth having without the archive, so its outage fails these rows and doesn't stop the run.
    const outage = memento.error?.passing && plainError(new UnavailableError(archiveError ?? ""));
    const page = { url, readFrom: "live", linkedFrom: linkedFrom && withoutCredentials(linkedFrom) };
    return {
      batches: [batchOf([row], COLUMNS)],
      failures: outage ? [{ input: url, error: outage, page }] : [],
      stats: { inputs: 1, verdicts: { [verdict]: 1 } },
      provisional: isOpen,
      wall: wall && { site: wall.site, isForm: wall.isForm },
      note: verdict,
    };
  }

  async function checkUnit(unit: PageUnit & { kind: "live" }): Promise<Part> {
    const { url, unhyphenated, runOn, at, linkedFrom, carried } = unit;
    const once = (spelling: string): Promise<Part> =>
      checked.use(JSON.stringify([spelling, at, linkedFrom && new URL(linkedFrom).host]), () =>
        checkUrl(spelling, unit).catch((error: unknown) => notKept(spelling, error)),
      );
    const isDead = ({ note }: Part): boolean => note === "gone" || note === "soft-404";
    let part = await once(url);
    const other = unhyphenated && isDead(part) ? await once(unhyphenated) : undefined;
    if (other && !isDead(other)) part = other;
    const longer = runOn && isDead(part) ? await once(runOn) : undefined;
    if (longer && !isDead(longer) && !longer.provisional) part = longer;
    return {
      ...part,
      note: undefined,
      batches: part.batches.map((batch) => withCarried(batch, carried)),
      failures: part.failures.map((failure) => ({ ...failure, carried })),
    };
  }

  return {
    start(unit) {
      if (unit.kind === "settled") return begun(unchecked(unit));
      if (unit.kind !== "live") throw new TypeError(`check got a unit of the kind "${unit.kind}".`);
      const part = checkUnit(unit);
      underWay.add(part);
      return begun(part);
    },
    weight: () => 1 / AHEAD,
    close: async () => void (await Promise.all([underWay.ended(), pool.close()])),
  };
}
