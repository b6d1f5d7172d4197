// For a job that keeps its pages by itself, as `crawl` and `capture` do: the requests of its drawn pages, each fetched and kept once.
import type { Collection } from "../collection/store.js";
import { surtKey } from "../formats/cdxj.js";
import { requestKeys } from "../formats/http/request-keys.js";
import { type Capture, type CaptureHead, headOf, MAX_PAGE_BYTES } from "../model/capture.js";
import { LimitError } from "../model/errors.js";
import { isKeepable, neededMarks } from "../net/keeping.js";
import { MAX_REDIRECTS } from "../net/redirects.js";
import { RedirectLeavesError } from "./nearest.js";
import { isTransientStatus } from "./outages.js";
import type { Reader } from "./reader.js";
import type { DrawOptions } from "./render/renderer.js";
import type { PartKind } from "./render/requests.js";
import { loaded, type PartRequest, staysTheSame } from "./render/sources.js";

export interface KeptPartsOptions {
  collection: Collection;
  /** What was kept before this instant may be out of date, and is fetched again. */
  since: number;
  /** Runs `work` while nobody else fetches the URL. */
  inTurn<T>(url: string, signal: AbortSignal | undefined, work: () => Promise<T>): Promise<T>;
}

type ReadPart = (request: PartRequest) => Promise<Capture>;

const withBytes = (head: CaptureHead, bytes: Buffer): Capture => ({
  ...head,
  async *body() {
    yield bytes;
  },
});

/** Whether other pages would get the same. Data at one URL often depends on who asks, so it must say that it doesn't. */
function isShared(head: CaptureHead, kind: PartKind): boolean {
  const { "cache-control": rule = "", "last-modified": modified } = head.headers;
  if (kind !== "data") return kind !== "page" && staysTheSame(head);
  const mayBeStored = modified !== undefined || /max-age=[1-9]|immutable/i.test(rule);
  return mayBeStored && !/private|no-cache/i.test(rule) && !/[^\s,]/.test(otherVariation(head)) && staysTheSame(head);
}

const otherVariation = ({ headers }: CaptureHead): string =>
  headers.vary?.replace(/accept-encoding|origin/gi, "") ?? "";

/** CORS answers name the origin that asked. */
function allows({ headers }: CaptureHead, origin: string | undefined): boolean {
  const allowed = headers["access-control-allow-origin"];
  if (origin === undefined || allowed === "*" || allowed === origin) return true;
  return allowed === undefined && !/origin/i.test(headers.vary ?? "");
}

/** Gives the `read` for `Reader.draw`. What an earlier run kept for a page is taken from the collection. */
export function keptParts(reader: Reader, options: KeptPartsOptions): NonNullable<DrawOptions["read"]> {
  const { collection, since, inTurn } = options;

  async function fetchAndKeep(request: PartRequest, usual: ReadPart): Promise<Capture> {
    const capture = await usual({ ...request, asker: { keepsUpTo: MAX_PAGE_BYTES } });

    const { head, body } = await loaded(capture);
    // An archive marks its own answers, and a POST that was redirected is answered by a GET.
    const isOwn = !head.archive && head.url === request.url;
    const marks = isOwn ? neededMarks(request) : { neededBy: request.neededBy?.url };
    const part = withBytes({ ...head, ...marks }, body);
    // A transient error is not kept, so that the page gets another answer when it is drawn again.
    if (isKeepable(request, part) && !isTransientStatus(part.status)) (await collection.keep(part)).discard?.();
    else if (reader.options.answersTo) await (await reader.archives.recorder())?.keepBody(part.body());
    return part;
  }

  /** Replay looks a URL up by its key, and needs the redirect to any other. */
  async function archived(first: PartRequest, usual: ReadPart): Promise<Capture> {
    let request = first;
    for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
      const key = surtKey(request.url);
      try {
        return await fetchAndKeep({ ...request, mayFollow: (url) => surtKey(url) === key }, usual);
      } catch (error) {
        if (!(error instanceof RedirectLeavesError)) throw error;
        const { redirect, target: url } = error;
        const head = { ...headOf(redirect), neededBy: first.neededBy?.url };
        (await collection.keep(withBytes(head, Buffer.alloc(0)))).discard?.();
        request = redirect.status >= 307 ? { ...request, url } : { ...request, url, method: "GET", body: undefined };
      }
    }
    throw new LimitError(`${first.url} redirects more than ${MAX_REDIRECTS} times, probably in a loop.`);
  }

  async function keptForAll({ url, headers }: PartRequest, kind: PartKind): Promise<Capture | undefined> {
    const kept = await collection.newest(url, "part");
    const isFresh = kept && !kept.archive && Number(kept.date) >= since;
    if (isFresh && isShared(kept, kind) && allows(kept, headers?.origin)) return kept;
    kept?.discard?.();
    return undefined;
  }

  return async (request, kind, usual) => {
    const { url, neededBy, memento, signal } = request;
    if (memento) return archived(request, usual);
    if (!neededBy) return fetchAndKeep(request, usual);
    const keys = requestKeys(request, neededBy.date);
    const own = await collection.answerTo({ keys, neededBy, within: Infinity });
    if (own) return own;
    if (keys.method !== "GET" || neededBy.nth) return fetchAndKeep(request, usual);
    const read = async (): Promise<Capture> => (await keptForAll(request, kind)) ?? fetchAndKeep(request, usual);
    // Data is seldom shared, and a request for it may stay open for as long as its page does.
    return kind === "data" ? read() : inTurn(url, signal, read);
  };
}
