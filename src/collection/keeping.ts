import { type Archive, mementoUri } from "../model/archive.js";
import type { Store } from "../model/store.js";
import { withoutSecrets } from "./kept-record.js";

/** The archive, with what it opens kept in the store. The store answers only an address that was asked before. */
export function keeping(archive: Archive, store: Store): Archive {
  return {
    address: archive.address,
    list: (query) => archive.list(query),
    async open(url, timestamp, signal) {
      signal?.throwIfAborted();
      const asked = mementoUri(archive.address, timestamp, url);
      const recalled = await store.recall(asked);
      if (recalled) return recalled;
      const kept = await store.keep(await archive.open(url, timestamp, signal), asked);
      // The first answer is the same as every later one.
      return { ...kept, headers: withoutSecrets(kept.headers) };
    },
  };
}
