// The capture to cite in place of a URL.

import type { Archive } from "../../model/archive.js";
import { type Capture, type CaptureHead, headOf, isSuccess } from "../../model/capture.js";
import { toTimestamp } from "../../model/dates.js";
import { type BacktrawlError, NotArchivedError, StatusError } from "../../model/errors.js";
import { costsOneInput } from "../../model/failures.js";
import { archivedPageKey } from "../../model/urls.js";
import type { CaptureQuery } from "../../read/archives.js";
import { RedirectLeavesError } from "../../read/nearest.js";
import type { JobContext } from "../../run/job.js";
import { isHome, isResolver, isWall } from "./addresses.js";
import type { Gist } from "./likeness.js";
import type { GistReader } from "./live.js";

/** Empty if the archives have no good capture. */
export interface CitableMemento {
  head?: CaptureHead;
  gist?: Gist;
  /** Why it isn't known whether they have one, or what it says. */
  error?: BacktrawlError;
}

const MAX_ONWARD_HOPS = 3;
/** So many captures to each side of an archived challenge page are tried in its place. */
const NEIGHBOURS = 3;

/** The nearest capture before a challenge page that is none, or else after it. Sites mostly gain a guard, and keep it. */
async function besideChallenge(
  archive: Archive,
  { url, date }: CaptureHead,
  read: (capture: Capture) => Promise<Gist>,
  signal: AbortSignal,
): Promise<CitableMemento> {
  const [to, from] = [toTimestamp(Number(date) - 1000), toTimestamp(Number(date) + 1000)];
  for (const side of [{ to, newestFirst: true }, { from }]) {
    let tries = 0;
    for await (const listed of archive.list({ url, signal, ...side })) {
      if (!isSuccess(listed.status)) continue;
      const capture = await archive.open(listed.url, listed.timestamp, signal);
      const gist = await read(capture);
      if (isSuccess(capture.status) && !gist.isChallenge) return { head: headOf(capture), gist };
      if (++tries === NEIGHBOURS) break;
    }
  }
  return {};
}

export async function citableMemento(
  url: string,
  { at, asker }: Pick<CaptureQuery, "at" | "asker">,
  { reader: { archives }, settings, signal }: JobContext,
  readGist: GistReader,
): Promise<CitableMemento> {
  // The cache would fetch a large file whole.
  const open = (address: string) =>
    settings.collection || settings.offline ? archives.kept(address, { asker }) : archives.direct(address);
  const find = (query: CaptureQuery): Promise<Capture> =>
    archives.findInFirst({ ...query, signal, asker }, settings.archives, {
      optional: true,
      isDirect: !settings.collection && !settings.offline,
    });
  const isItself = (target: string): boolean => archivedPageKey(target) === archivedPageKey(url);
  const mayStandIn = (target: string): boolean =>
    !isWall(target) && (isHome(url) || isResolver(url) || !isHome(target));
  const request = { url, isDated: at !== undefined };
  const found: CitableMemento = {};
  try {
    // Where the URL redirected is taken only if it never had a page of its own.
    let capture = await find({ url, at, mayFollow: isItself }).catch((error: unknown) => {
      if (!(error instanceof RedirectLeavesError)) throw error;
      return find({ url, at, mayFollow: mayStandIn });
    });
    found.head = headOf(capture);
    for (let hops = 0; hops < MAX_ONWARD_HOPS; hops++) {
      const gist = await readGist(capture, request);
      if (gist.isChallenge && hops === 0) {
        found.head = undefined;
        const read = (other: Capture): Promise<Gist> => readGist(other, request);
        return await besideChallenge(await open(capture.archive ?? settings.archives[0]), capture, read, signal);
      }
      if (!gist.onward || isItself(gist.onward)) return { ...found, gist };
      const memento = { archive: capture.archive ?? "", timestamp: toTimestamp(capture.date), isLink: true };
      capture = await find({ url: gist.onward, memento });
    }
    capture.discard?.();
    return found;
  } catch (error) {
    signal.throwIfAborted();
    if (!costsOneInput(error)) throw error;
    const isAbsent = [NotArchivedError, StatusError, RedirectLeavesError].some((kind) => error instanceof kind);
    return isAbsent && !error.passing ? found : { ...found, error };
  }
}
