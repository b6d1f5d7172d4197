import type { Archive, Memento, MementoQuery } from "../model/archive.js";
import { BacktrawlError } from "../model/errors.js";
import { withoutCredentials } from "../model/urls.js";
import type { ArchiveNetOptions } from "../net/stack.js";
import { publicArchiveAt } from "./public.js";
import { type Replay, replay } from "./replay.js";
import { NoIndexError } from "./responses.js";
import type { Identify } from "./undated.js";

/** What a dialect is given to work with. */
export interface ArchiveServer {
  /** What stands before the timestamp in requests. It may hold a password. */
  endpoint: string;
  /** The same without a password, for rows and messages. */
  address: string;
  options: ArchiveNetOptions;
  replay: Replay;
  /** The name of the dialect that it is known to speak, if it is a public archive. */
  knownDialect: string | undefined;
}

/** A server's index, as one dialect asks it. */
export interface ServerIndex {
  /** Throws a `NoIndexError` if the server has no such index. */
  list: Archive["list"];
  /** Default: replay. */
  open?: Archive["open"];
  identify?: Identify;
}

export interface Dialect {
  name: string;
  /** The addresses at which it is tried first. */
  usualAt?: RegExp;
  load(server: ArchiveServer): Promise<ServerIndex>;
}

/** An archive on the web. Replay is the same in every dialect, and the first listing finds out which one it speaks. */
export function serverArchive(given: string, net: ArchiveNetOptions, dialects: Dialect[]): Archive {
  const endpoint = given.replace(/\/+$/, "");
  const address = withoutCredentials(endpoint);
  const known = publicArchiveAt(address);
  const options = { publicRate: known?.rates[0], publicQueries: known?.rates[1], ...net };
  const likeliest =
    dialects.find(({ name, usualAt }) => (known ? name === known.dialect : usualAt?.test(address))) ??
    (dialects[0] as Dialect);
  const server: ArchiveServer = {
    endpoint,
    address,
    options,
    knownDialect: known?.dialect,
    replay: replay(endpoint, options, {
      isPywb: likeliest.name === "pywb",
      identifier: async () => (await indexOf(found ?? likeliest)).identify,
    }),
  };
  const loaded = new Map<Dialect, Promise<ServerIndex>>();
  let found: Dialect | undefined;

  function indexOf(dialect: Dialect): Promise<ServerIndex> {
    const index = loaded.get(dialect) ?? dialect.load(server);
    loaded.set(dialect, index);
    return index;
  }

  async function* list(query: MementoQuery): AsyncGenerator<Memento> {
    for (const dialect of new Set([likeliest, ...dialects])) {
      if (found) break;
      try {
        for await (const memento of (await indexOf(dialect)).list(query)) {
          found ??= dialect;
          yield memento;
        }
        found ??= dialect;
        return;
      } catch (error) {
        if (!(error instanceof NoIndexError) || found === dialect) throw error;
      }
    }
    if (!found) throw noIndexAt(address, withoutCredentials(query.url));
    yield* (await indexOf(found)).list(query);
  }

  const open: Archive["open"] = async (...asked) =>
    ((await indexOf(found ?? likeliest)).open ?? server.replay.open)(...asked);

  return { address, list, open };
}

function noIndexAt(address: string, url: string): BacktrawlError {
  return new BacktrawlError(
    `${address} answered 404 when asked to list ${url}, in each of the ways that archives use. Either it is not an archive or collection, or it ` +
      "has only TimeMaps and no capture of that URL. Check --archive: it is what stands before the timestamp in a memento's address.",
  );
}
