import { type Archive, mementoUri } from "../model/archive.js";
import { type Capture, isRedirect } from "../model/capture.js";
import { toTimestamp } from "../model/dates.js";
import type { Store } from "../model/store.js";
import { withoutSecrets } from "../net/credentials.js";

/**
 * The archive, with what it opens kept in the store. Only a capture of the very second asked for is final. Which one is
 * nearest to any other second changes as the archive grows, so the archive is asked again, and the store spares the body.
 */
export function keepingArchive(
  store: Store,
  archive: Archive,
  listed?: { timestamp: string; digest?: string },
): Archive {
  async function copyOf(url: string, timestamp: string): Promise<Capture | undefined> {
    const copy = await store.copyOf(archive.address, timestamp, url);
    // One second can hold both a redirect and the page that it leads to, and only the archive can tell them apart.
    if (!copy || !isRedirect(copy)) return copy;
    copy.discard?.();
    return undefined;
  }

  return {
    ...archive,
    needed:
      archive.needed &&
      (async (query, which) => {
        const capture = await archive.needed?.(query, which);
        return capture && store.keep(capture);
      }),
    async open(url, timestamp, signal) {
      signal?.throwIfAborted();
      const asked = mementoUri(archive.address, timestamp, url);
      const final = (await store.recall(asked, { timestamp })) ?? (await copyOf(url, timestamp));
      if (final) return final;

      let sameAsBefore: Capture | undefined;
      const capture = await archive.open(url, timestamp, signal, async (nearest) => {
        sameAsBefore = await store.recall(asked, { timestamp: nearest.timestamp });
        return sameAsBefore ?? copyOf(nearest.url, nearest.timestamp);
      });
      if (sameAsBefore) return capture;

      // pywb sends the nearest capture at once, with no redirect that names it.
      const actual = toTimestamp(capture.date);
      const before = actual !== timestamp && (await store.recall(asked, { timestamp: actual }));
      const noted = listed?.timestamp === actual ? { ...capture, listedDigest: listed.digest } : capture;
      const kept: Capture = before || (await store.keep(noted, asked));
      if (kept !== noted) capture.discard?.();
      // A fetched capture must look the same as when it is recalled.
      return { ...kept, headers: withoutSecrets(kept.headers) };
    },
  };
}

/** The store, as a drawn page's requests use it (`neededBy`) or as a page's own does. */
export function storeFor(store: Store, neededBy: string | undefined): Store {
  /** What was kept as a part of a page is kept again when it is read as a page, so that its folder gives its rows. */
  const asPage = (copy: Capture | undefined, asked?: string): Promise<Capture> | Capture | undefined =>
    copy?.neededBy && !neededBy ? store.keep({ ...copy, neededBy }, asked ?? copy.readFrom) : copy;
  return {
    recall: async (asked, filter) => asPage(await store.recall(asked, filter), asked),
    copyOf: async (...memento) => asPage(await store.copyOf(...memento)),
    keep: (capture, asked) => store.keep(neededBy ? { ...capture, neededBy } : capture, asked),
  };
}
