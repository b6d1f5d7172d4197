import type { Robots } from "../formats/robots.js";
import { isPlainMementoAddress, mayBeMemento, mementoUri } from "../model/archive.js";
import { type Capture, type CaptureHead, isSuccess, MAX_PAGE_BYTES } from "../model/capture.js";
import { shortestTimestamp, toTimestamp } from "../model/dates.js";
import { BacktrawlError, NotKeptError, StatusError, UnavailableError, UsageError } from "../model/errors.js";
import { costsOneInput } from "../model/failures.js";
import { withoutCredentials, withoutFragment } from "../model/urls.js";
import { Credentials, withPasswordOf } from "../net/credentials.js";
import { ASIDE, type FetchRequest } from "../net/fetcher.js";
import type { LiveOptions } from "../net/stack.js";
import { shownAddress } from "../storage/piped.js";
import { Archives, type ArchivesOptions, type CaptureQuery } from "./archives.js";
import type { LoginWatch } from "./logins.js";
import { type Mode, mayAskArchive, type Side, sidesFor, standingIn } from "./modes.js";
import { isTransientStatus } from "./outages.js";
import { type RecordQuery, recordedCapture } from "./records.js";
import type { DrawnPage } from "./render/drawing.js";
import type { DrawOptions, Renderer, RenderSettings } from "./render/renderer.js";
import { fromMetArchive, needsDating, type SiteReading, withOwnDate } from "./served-memento.js";

export interface ReaderOptions extends ArchivesOptions, Pick<LiveOptions, "transport" | "longestWait"> {
  /** When a URL with no date is read live, and when from an archive. */
  mode: Mode;
  /** How `draw` reads pages. */
  render?: RenderSettings;
  /** For requests that name none. */
  within?: number;
  /** Milliseconds before each retry at a live site. */
  siteWaits?: readonly number[];
  /** Whether live requests are held to their site's robots.txt. */
  obeysRobots?: boolean;
}

/** This URL, at this time. With no `memento`, `at` or `record`, the Reader's mode decides. */
export interface ReadRequest extends FetchRequest, CaptureQuery {
  /** Names one capture in a file or folder. */
  record?: RecordQuery;
  /** The path of a saved page. */
  saved?: string;
  /** Gives the handle from `indexOriginals`, if that record is a revisit. */
  originals?(): Promise<string>;
  /** Told why the archive gave nothing, when the caller gets the site's outcome instead. */
  onArchiveError?(error: BacktrawlError): void;
}

interface LiveWeb {
  fetch(request: FetchRequest): Promise<Capture>;
  robotsOf(request: FetchRequest): Promise<Robots>;
  logins: LoginWatch | undefined;
}

/** Turns "this URL, at this time" into a capture, for every job. Nothing is loaded or opened before it is needed. */
export class Reader {
  readonly credentials: Credentials;
  #live: Promise<LiveWeb> | undefined;
  #renderer: Promise<Renderer> | undefined;

  /** Readers with other modes or transports may share their `archives`. */
  constructor(
    readonly options: ReaderOptions,
    readonly archives: Archives = new Archives(options),
  ) {
    this.credentials = options.credentials ?? new Credentials();
  }

  /** A 2xx capture that is small enough for a page, or else one error that says what the site and the archive answered. */
  async page(request: ReadRequest): Promise<Capture> {
    let archiveError: BacktrawlError | undefined;
    const alsoSaid = (): string => (archiveError ? ` The archive gave no copy: ${archiveError.message}` : "");
    const onArchiveError = (error: BacktrawlError): void => {
      archiveError = error;
    };
    const capture = await this.open({ ...request, maxBytes: MAX_PAGE_BYTES, takesCut: true, onArchiveError }).catch(
      (cause: unknown) => {
        const isBoth = cause instanceof UnavailableError && archiveError;
        throw isBoth ? new UnavailableError(cause.message + alsoSaid(), { cause }) : cause;
      },
    );
    const { status } = capture;
    if (isSuccess(status)) return capture;
    capture.discard?.();
    if (request.record) throw new StatusError(`It was captured with status ${status}.`, status);
    // Another login may be let in.
    const isTransient =
      isTransientStatus(status) ||
      (status === 403 && this.credentials.expectsLogin(request.url)) ||
      archiveError?.passing;
    throw new StatusError(`The site answered with status ${status}.${alsoSaid()}`, status, isTransient);
  }

  /** A good capture from the first side that has one. If none has, the site's own error page or error. */
  async open(request: ReadRequest): Promise<Capture> {
    if (request.saved) return (await import("./saved.js")).savedCapture(request.url, request.saved);
    if (request.record)
      return recordedCapture(request.url, request.record, this.archives.remoteFiles, request.originals);
    // An archive is told nothing of such a request but its URL.
    if (request.neededBy && (request.memento || request.at)) return this.#archived(request, false);
    const [first, second] = this.sidesFor(request);
    if (!second) return first === "site" ? this.site(request) : this.#archived(request, false);
    if (first === "archive") return (await this.#archivedIfAny(request)) ?? this.site(request);

    // A request that is refused for safety or past a limit has not failed, so it throws.
    const live = await this.live(request).catch((error: unknown) => {
      if (error instanceof UnavailableError && !request.signal?.aborted && !error.isPrivate) return error;
      throw error;
    });
    if (!(live instanceof Error) && (live.status < 400 || live.isPrivate || mayBeMemento(live)))
      return this.#dated(request, live);
    const memento = await this.#archivedIfAny(request, true);
    if (!memento) return live instanceof Error ? Promise.reject(live) : live;
    return {
      ...standingIn(memento, live),
      discard() {
        memento.discard?.();
        if (!(live instanceof Error)) live.discard?.();
      },
    };
  }

  /** What the URL gives today, whatever its status and the mode. If that is a memento, it has its own URL and date. */
  async site(request: ReadRequest): Promise<Capture> {
    const memento = isPlainMementoAddress(request.url) ? await fromMetArchive(this.#reading(request)) : undefined;
    return memento ?? this.#dated(request, await this.live(request));
  }

  /** The site's response as it came, dated today even if it is a memento. */
  async live(request: FetchRequest): Promise<Capture> {
    const response = await (await this.#liveWeb()).fetch(request);
    if (response.isPrivate) this.options.onPrivate?.();
    return response;
  }

  /** Undefined unless the user gave `--header` or `--cookies`, and the run is online. */
  async logins(): Promise<LoginWatch | undefined> {
    return this.credentials.areGiven ? (await this.#liveWeb()).logins : undefined;
  }

  /** Whether what was read privately at the URL may depend on a login. An offline run goes by what the first run noted. */
  async mayBeLoggedIn(url: string): Promise<boolean> {
    const isPlain = this.credentials.arePlainAt(url);
    if (!isPlain && !this.options.offline) return true;
    return !(await this.archives.answers.fact(["plain headers", url], async () => isPlain));
  }

  /** The page as a browser shows it. Its requests are read live if it was, and else from its own archive, near its date. */
  async draw(page: CaptureHead, body: Buffer, options: DrawOptions = {}): Promise<DrawnPage> {
    const { asked } = options;
    let isPrivate = page.isPrivate;
    const read: DrawOptions["read"] = async (sent, kind, usual) => {
      const request = asked && page.readFrom === "live" ? withPasswordOf(asked, sent) : sent;
      const part = await (options.read ? options.read(request, kind, usual) : usual(request));
      isPrivate ??= part.isPrivate;
      return part;
    };
    const drawn = await (await this.#browser()).draw(page, body, { ...options, read });
    const isExpected = page.readFrom === "live" && this.credentials.expectsLogin(page.url);
    if (isExpected || (isPrivate && (await this.mayBeLoggedIn(page.url)))) {
      (await import("./login-walls.js")).screenDrawn(page.url, drawn.head, drawn.body);
    }
    return isPrivate ? { ...drawn, head: { ...drawn.head, isPrivate } } : drawn;
  }

  /** Checks `--wait-for`, and that a browser `starts`, so that a run without one stops before it has written anything. */
  async prepareBrowser({ starts = true } = {}): Promise<void> {
    await (await this.#browser()).prepare(starts);
  }

  /** The rules in the live robots.txt of the request's origin. */
  async robots(request: FetchRequest): Promise<Robots> {
    return (await this.#liveWeb()).robotsOf(request);
  }

  sidesFor(request: ReadRequest): Side[] {
    return sidesFor(this.options.mode, request, Boolean(request.memento ?? request.at), this.credentials);
  }

  /** Whether the server behind a request answers at all, asked afresh. Any answer of an archive's own will do. */
  async isUp(request: ReadRequest): Promise<boolean> {
    if (this.options.offline) return true;
    const { url, memento, at, signal, archives = this.options.archives } = request;
    const timestamp = toTimestamp(at?.start ?? Date.now());
    const open = async (address: string): Promise<Capture> =>
      (await this.archives.direct(address, { asker: ASIDE })).open(url, timestamp, signal);
    try {
      const capture = await (this.options.mode === "live-only" && !memento && !at
        ? this.live({ ...request, redirect: "manual", asker: ASIDE })
        : this.archives.first(open, memento ? [memento.archive] : archives));
      capture.discard?.();
      return Boolean(capture.archive) || !isTransientStatus(capture.status);
    } catch (error) {
      if (!costsOneInput(error)) throw error;
      return !error.passing;
    }
  }

  async close(): Promise<void> {
    await (await this.#renderer)?.close();
    await this.archives.close();
  }

  #browser(): Promise<Renderer> {
    this.#renderer ??= import("./render/renderer.js").then(({ Renderer }) => new Renderer(this));
    return this.#renderer;
  }

  #dated(request: ReadRequest, response: Capture): Capture | Promise<Capture> {
    // Another library's client gives its caller the response by itself.
    if (this.options.transport?.isClient || !needsDating(response)) return response;
    return withOwnDate(response, this.#reading(request));
  }

  #reading(request: ReadRequest): SiteReading {
    const { within = this.options.within } = request;
    const mayReplay = mayAskArchive(request);
    return { request: { ...request, within }, archives: this.archives, live: (other) => this.live(other), mayReplay };
  }

  #archived(request: ReadRequest, optional: boolean): Promise<Capture> {
    const { url, within = this.options.within } = request;
    return this.archives.find({ ...request, url: withoutFragment(url), within }, optional);
  }

  async #archivedIfAny(request: ReadRequest, isSecond = false): Promise<Capture | undefined> {
    try {
      return await this.#archived(request, true);
    } catch (error) {
      request.signal?.throwIfAborted();
      if (!(error instanceof BacktrawlError) || error instanceof UsageError) throw error;
      // The site's answer won't do in place of a copy that the archive may have had.
      if (error instanceof NotKeptError && !(isSecond && request.onArchiveError)) throw error;
      request.onArchiveError?.(error);
      return undefined;
    }
  }

  #liveWeb(): Promise<LiveWeb> {
    this.#live ??= (async () => {
      const { options } = this;
      const [{ liveFetcher }, { obeyRobots, robotsReader }] = await Promise.all([
        import("../net/stack.js"),
        import("../net/robots.js"),
      ]);
      const robotsOf = robotsReader((request) => fetch(request), options);
      const { credentials } = this;
      const live: LiveOptions = {
        ...options,
        credentials,
        insecure: options.insecure === true,
        waits: options.siteWaits,
        robots: options.obeysRobots ? obeyRobots(robotsOf) : undefined,
      };
      const replayer = await this.archives.answers.replayer();
      const logins =
        credentials.areGiven && !replayer
          ? new (await import("./logins.js")).LoginWatch(credentials, (more) => liveFetcher({ ...live, ...more }))
          : undefined;
      const send: LiveWeb["fetch"] = replayer
        ? (request) => replayer.siteFromPages(request)
        : liveFetcher({
            ...live,
            logins: logins?.screen,
            store: options.collection === undefined ? undefined : await this.archives.store(),
          });
      const keeps = options.collection !== undefined || options.answersTo;
      const answers = replayer ?? (keeps && (await this.archives.answers.recorder()));
      const fetch: LiveWeb["fetch"] = answers ? (request) => answers.live(request, () => send(request)) : send;
      return { fetch, robotsOf, logins };
    })();
    return this.#live;
  }
}

/** Where a request that gave no capture was sent, as `read_from` says it. */
export function requestedFrom(
  { mode, archives: [archive = ""] }: Pick<ReaderOptions, "mode" | "archives">,
  { url, memento, at, record, saved }: ReadRequest,
): string {
  if (saved) return saved;
  if (record) return record.path;
  if (memento) return mementoUri(shownAddress(memento.archive), memento.timestamp, withoutCredentials(url));
  if (at) return mementoUri(archive, shortestTimestamp(at), withoutCredentials(url));
  return mode === "archive-only" ? archive : "live";
}
