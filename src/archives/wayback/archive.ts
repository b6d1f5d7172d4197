import type { Archive, Memento, MementoQuery } from "../../model/archive.js";
import { withoutCredentials } from "../../model/urls.js";
import type { NetOptions } from "../../net/fetcher.js";
import { type IndexLine, mementoPages, REVISIT, toMemento } from "../index-lines.js";
import { replay } from "../replay.js";
import { resolveRevisits } from "../revisits.js";
import { waybackIndex } from "./cdx.js";
import { sampledListing } from "./sample.js";

/** All other headers of the site's come with a prefix. */
const PASSED_THROUGH = /^content-(type|disposition|language|range)$/;

/** An archive that speaks the Wayback Machine's dialect, such as `https://web.archive.org/web`. */
export function waybackArchive(given: string, options: NetOptions): Archive {
  const endpoint = given.replace(/\/+$/, "");
  const address = withoutCredentials(endpoint);
  const read = (line: IndexLine): Memento | undefined => toMemento(line, address);
  const index = waybackIndex(endpoint, options);
  const open = replay(endpoint, options, (header) => PASSED_THROUGH.test(header));

  function withDigests(query: MementoQuery, digests: string[]): AsyncIterable<Memento[]> {
    const lines = index.search(query, [
      ["filter", `digest:(${digests.map((digest) => digest.replace(/\W/g, ".")).join("|")})`],
      ["filter", `!mimetype:${REVISIT}`],
      ["collapse", "digest"],
    ]);
    return mementoPages(lines, read, query);
  }

  function list(query: MementoQuery): AsyncIterable<Memento> {
    const { sample, scope = "exact", newestFirst } = query;
    const lookups = { withDigests, open };
    if (sample && scope === "exact" && !newestFirst) return sampledListing(query, sample, { index, read, lookups });
    return resolveRevisits(mementoPages(index.search(query), read, query), query, lookups);
  }

  return { address, list, open };
}
