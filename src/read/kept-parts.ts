// For a job that keeps its pages by itself, as `crawl` and `capture` do: the requests of its drawn pages, each fetched and kept once.
import type { Collection } from "../collection/store.js";
import { surtKey } from "../formats/cdxj.js";
import { requestKeys } from "../formats/http/request-keys.js";
import { isSharedData, staysTheSame } from "../formats/http/sharing.js";
import { type Capture, type CaptureHead, headOf, MAX_PAGE_BYTES } from "../model/capture.js";
import { LimitError, LoggedOutError, StatusError } from "../model/errors.js";
import { isKeepable, neededMarks } from "../net/keeping.js";
import { MAX_REDIRECTS } from "../net/redirects.js";
import { wallAt } from "./login-walls.js";
import { RedirectLeavesError } from "./nearest.js";
import { isTransientStatus } from "./outages.js";
import type { Reader } from "./reader.js";
import type { DrawnPage } from "./render/drawing.js";
import type { DrawOptions } from "./render/renderer.js";
import type { PartKind } from "./render/requests.js";
import { type LoadedCapture, loaded, type PartRequest } from "./render/sources.js";

export interface KeptPartsOptions {
  collection: Collection;
  /** What was kept before this instant may be out of date, and is fetched again. */
  since: number;
  /** Runs `work` while nobody else fetches the URL. */
  inTurn<T>(url: string, signal: AbortSignal | undefined, work: () => Promise<T>): Promise<T>;
}

type ReadPart = (request: PartRequest) => Promise<Capture>;

export const withBytes = (head: CaptureHead, bytes: Buffer): Capture => ({
  ...head,
  async *body() {
    yield bytes;
  },
});

const isShared = (head: CaptureHead, kind: PartKind): boolean =>
  kind === "data" ? isSharedData(head) : kind !== "page" && staysTheSame(head);

/** CORS answers name the origin that asked. */
function allows({ headers }: CaptureHead, origin: string | undefined): boolean {
  const allowed = headers["access-control-allow-origin"];
  if (origin === undefined || allowed === "*" || allowed === origin) return true;
  return allowed === undefined && !/origin/i.test(headers.vary ?? "");
}

/** The requests of one drawing. */
class PageParts {
  /** Whether the site refused our login for one of them. */
  isRefused = false;
  /** The data of a login that turns out to have ended must not be kept, or the page would get it again. */
  readonly #held: Capture[] = [];

  constructor(
    private readonly reader: Reader,
    private readonly options: KeptPartsOptions,
  ) {}

  async read(request: PartRequest, kind: PartKind, usual: ReadPart): Promise<Capture> {
    const { collection, inTurn } = this.options;
    const { url, neededBy, memento, signal } = request;
    if (memento) return this.#archived(request, kind, usual);
    const fetch = (): Promise<Capture> => this.#fetch(request, kind, usual);
    if (!neededBy) return fetch();
    const keys = requestKeys(request, neededBy.date);
    const own = await collection.answerTo({ keys, neededBy, within: Infinity });
    if (own) return own;
    if (keys.method !== "GET" || neededBy.nth) return fetch();
    const share = async (): Promise<Capture> => (await this.#keptForAll(request, kind)) ?? fetch();
    // Data is seldom shared, and a request for it may stay open for as long as its page does.
    return kind === "data" ? share() : inTurn(url, signal, share);
  }

  async end(isDrawn: boolean): Promise<void> {
    for (const part of this.#held.splice(0)) await (isDrawn ? this.#keep(part) : this.#leaveOut(part));
  }

  async #keptForAll({ url, headers }: PartRequest, kind: PartKind): Promise<Capture | undefined> {
    const kept = await this.options.collection.newest(url, "part");
    const isFresh = kept && !kept.archive && Number(kept.date) >= this.options.since;
    if (isFresh && isShared(kept, kind) && allows(kept, headers?.origin)) return kept;
    kept?.discard?.();
    return undefined;
  }

  async #fetch(request: PartRequest, kind: PartKind, usual: ReadPart): Promise<Capture> {
    const { head, body } = await loaded(await usual({ ...request, asker: { keepsUpTo: MAX_PAGE_BYTES } }));
    // An archive marks its own answers, and a POST that was redirected is answered by a GET.
    const isOwn = !head.archive && head.url === request.url;
    const part = withBytes({ ...head, ...(isOwn ? neededMarks(request) : { neededBy: request.neededBy?.url }) }, body);
    const { status, isPrivate, archive } = head;
    const isClosed = isPrivate === true && !archive && (status === 401 || status === 403);
    const isRefused = isClosed && (await this.reader.mayBeLoggedIn(request.url));
    // What may pass is not kept, so that the page gets another answer when it is drawn again.
    if (isRefused || isTransientStatus(status) || !isKeepable(request, part)) await this.#leaveOut(part);
    else if (isPrivate && kind === "data") this.#held.push(part);
    else await this.#keep(part);
    this.isRefused ||= isRefused;
    if (isRefused) throw new StatusError(`The site answered with status ${status}.`, status, true);
    return part;
  }

  /** Replay looks a URL up by its key, and needs the redirect to any other. */
  async #archived(first: PartRequest, kind: PartKind, usual: ReadPart): Promise<Capture> {
    let request = first;
    for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
      const key = surtKey(request.url);
      try {
        return await this.#fetch({ ...request, mayFollow: (url) => surtKey(url) === key }, kind, usual);
      } catch (error) {
        if (!(error instanceof RedirectLeavesError)) throw error;
        const { redirect, target: url } = error;
        await this.#keep(withBytes({ ...headOf(redirect), neededBy: first.neededBy?.url }, Buffer.alloc(0)));
        request = redirect.status >= 307 ? { ...request, url } : { ...request, url, method: "GET", body: undefined };
      }
    }
    throw new LimitError(`${first.url} redirects more than ${MAX_REDIRECTS} times, probably in a loop.`);
  }

  async #keep(part: Capture): Promise<void> {
    (await this.options.collection.keep(part)).discard?.();
  }

  /** An offline run still needs its body. */
  async #leaveOut(part: Capture): Promise<void> {
    if (this.reader.options.answersTo) await (await this.reader.archives.answers.recorder())?.keepBody(part.body());
  }
}

/** One request may be closed to this account. If the whole site is, the page fails as a login form does. */
async function refuseIfLoggedOut(reader: Reader, url: string, signal: AbortSignal | undefined): Promise<void> {
  const wall = wallAt(url, false);
  await (await reader.logins())?.judge([wall], { isLenient: true, signal }).catch((error: unknown) => {
    throw error instanceof LoggedOutError ? wall : error;
  });
}

/** `Reader.draw`, with the page's requests kept. What an earlier run kept for the page is taken from the collection. */
export async function drawKeeping(
  reader: Reader,
  { head, body }: LoadedCapture,
  options: DrawOptions & KeptPartsOptions,
): Promise<DrawnPage> {
  const parts = new PageParts(reader, options);
  const read: DrawOptions["read"] = (request, kind, usual) => {
    const kept: ReadPart = (asked) => parts.read(asked, kind, usual);
    return options.read ? options.read(request, kind, kept) : kept(request);
  };
  let drawn: DrawnPage | undefined;
  try {
    const page = await reader.draw(head, body, { ...options, read });
    if (parts.isRefused) await refuseIfLoggedOut(reader, head.url, options.signal);
    drawn = page;
    return page;
  } finally {
    await parts.end(drawn !== undefined);
  }
}
