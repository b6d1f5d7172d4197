import type { Archive, Memento, MementoQuery } from "../../model/archive.js";
import { withoutCredentials } from "../../model/urls.js";
import type { NetOptions } from "../../net/fetcher.js";
import { type IndexLine, mementoPages, REVISIT, toMemento } from "../index-lines.js";
import { replay } from "../replay.js";
import { resolveRevisits } from "../revisits.js";
import { waybackIndex } from "./cdx.js";

/** All other headers of the site's come with a prefix. */
const PASSED_THROUGH = /^content-(type|disposition|language|range)$/;

/** An archive that speaks the Wayback Machine's dialect, such as `https://web.archive.org/web`. */
export function waybackArchive(given: string, options: NetOptions): Archive {
  const endpoint = given.replace(/\/+$/, "");
  const address = withoutCredentials(endpoint);
  const read = (line: IndexLine): Memento | undefined => toMemento(line, address);
  const search = waybackIndex(endpoint, options);
  const open = replay(endpoint, options, (header) => PASSED_THROUGH.test(header));

  function withDigests(query: MementoQuery, digests: string[]): AsyncIterable<Memento[]> {
    const lines = search(query, [
      ["filter", `digest:(${digests.map((digest) => digest.replace(/\W/g, ".")).join("|")})`],
      ["filter", `!mimetype:${REVISIT}`],
      ["collapse", "digest"],
    ]);
    return mementoPages(lines, read, query);
  }

  return {
    address,
    // The index filters by status and collapses by day only at the cost of revisits, so callers do both.
    list: (query) => resolveRevisits(mementoPages(search(query), read, query), query, { withDigests, open }),
    open,
  };
}
