// Lists an exact URL without the index: from its TimeMap, or else along the neighbours that each memento's `Link` names.

import { surtKey } from "../../formats/cdxj.js";
import { parseLinks } from "../../formats/link-format.js";
import type { Memento, MementoQuery } from "../../model/archive.js";
import { instantOf, type Period, toTimestamp } from "../../model/dates.js";
import { BacktrawlError, BlockedError, NotArchivedError, RateLimitedError } from "../../model/errors.js";
import { RecentMap } from "../../model/recent.js";
import { toMemento } from "../index-lines.js";
import type { ArchiveServer } from "../server.js";
import { type Glimpse, glimpseOf, listTimeline, type Timeline } from "../timeline.js";
import { linkedMemento, timelineOf, timeMaps } from "../timemap.js";

/** A listing comes back to a capture soon or never. */
const REMEMBERED = 16;

/** What replay gave, and the captures that it links to, by their relation. */
interface VisitedCapture {
  capture: Glimpse;
  memento: Memento;
  links: Partial<Record<string, Memento>>;
}

/** `refusal` is the index's, and is thrown if replay can't stand in for it. */
export async function* listByReplay(
  server: ArchiveServer,
  query: MementoQuery,
  refusal: BacktrawlError,
): AsyncGenerator<Memento> {
  // The TimeMap of so large a site may be refused too, or be too long to send.
  const mementos = await timeMaps(server)(query, true).catch((error: unknown) => {
    if (!(error instanceof BacktrawlError) || error instanceof BlockedError || error instanceof RateLimitedError)
      throw error;
  });
  const walk = neighbours(server, query, refusal);
  yield* listTimeline(mementos?.length ? timelineOf(mementos, walk.look) : walk, query);
}

function neighbours(server: ArchiveServer, query: MementoQuery, refusal: BacktrawlError): Timeline {
  const { address, replay } = server;
  const key = surtKey(query.url);
  const stops = new RecentMap<string, VisitedCapture>(REMEMBERED);
  let latest: VisitedCapture | undefined;

  /** Undefined if replay has nothing to give. */
  async function visit({ url, timestamp }: Pick<Memento, "url" | "timestamp">): Promise<VisitedCapture | undefined> {
    const known = stops.get(`${timestamp} ${url}`);
    if (known) return known;
    const replayed = await replay.visit(url, timestamp, query.signal);
    if (!replayed) return undefined;
    const { link = "" } = replayed;
    const capture = await glimpseOf(replayed.capture, query);
    const memento = toMemento({ text: "", key, url: capture.url, timestamp: toTimestamp(capture.date) }, address);
    if (!memento) return undefined;
    const stop: VisitedCapture = { capture, memento, links: {} };
    for (const each of parseLinks(link.replaceAll("&amp;", "&")).links.filter(({ rel }) => rel.includes("memento"))) {
      const { target: _, ...linked } = linkedMemento(server, each, url, capture.readFrom) ?? { target: "" };
      if ("url" in linked) for (const name of each.rel) stop.links[name] = { ...linked, key };
    }
    stops.set(`${timestamp} ${url}`, stop).set(`${memento.timestamp} ${memento.url}`, stop);
    latest = stop;
    return stop;
  }

  /** A linked capture that can't be replayed is no reason to stop. */
  const tryToVisit = (memento: Memento): Promise<VisitedCapture | undefined> =>
    visit(memento).catch((error: unknown) => {
      if (!(error instanceof NotArchivedError)) throw error;
      return undefined;
    });

  async function* between({ start, end }: Period, backwards: boolean): AsyncGenerator<Memento, void> {
    const [sign, ahead, behind, edge] = backwards
      ? ([-1, "prev", "next", "first"] as const)
      : ([1, "next", "prev", "last"] as const);
    /** Grows along the walk. */
    const placeOf = ({ timestamp }: Memento): number => sign * instantOf(timestamp);
    const limit = backwards ? -start : end;

    /** The first capture at or after this place. Where links lead nowhere, replay is asked ever further on. */
    async function firstFrom(place: number): Promise<Memento | undefined> {
      for (let step = 0; ; step = 2 * step || 1000) {
        let stop = await visit({ url: query.url, timestamp: toTimestamp(sign * (place + step)) });
        // Replay also answers 404 where it has lost only the nearest capture.
        const links = (stop ?? latest ?? (await visit({ url: query.url, timestamp: toTimestamp(Date.now()) })))?.links;
        if (!links) return undefined;
        if (!(links.prev || links.next || links[edge])) {
          throw new BacktrawlError(
            `${refusal.message} Its replay lists nothing either. Ask for single dates with --at.`,
          );
        }
        if (!stop || placeOf(stop.memento) < place) {
          const next = stop?.links[ahead];
          if (stop && (!next || placeOf(next) >= place)) return next;
          const outermost = links[edge] ? placeOf(links[edge]) : backwards ? 0 : Date.now();
          if (place + step > Math.min(limit, outermost)) return undefined;
          continue;
        }
        for (let earliest = stop.memento; ; ) {
          const before: Memento | undefined = stop?.links[behind];
          if (!before || placeOf(before) < place || placeOf(before) >= placeOf(earliest)) {
            return before && placeOf(before) === placeOf(earliest) ? before : earliest;
          }
          [earliest, stop] = [before, await tryToVisit(before)];
        }
      }
    }

    if (start > end) return;
    const given = new Set<string>();
    let memento = await firstFrom(backwards ? -end : start);
    while (memento && placeOf(memento) <= limit) {
      yield memento;
      const place = placeOf(memento);
      given.add(memento.uri);
      const stop = await tryToVisit(memento);
      const next = stop?.links[ahead];
      if (stop?.memento.timestamp !== memento.timestamp) memento = await firstFrom(place + 1000);
      else if (!next || (placeOf(next) >= place && !given.has(next.uri))) memento = next;
      else memento = await firstFrom(place + 1000);
      if (memento && placeOf(memento) > place) given.clear();
    }
  }

  return {
    between,
    async look(memento) {
      const stop = await visit(memento);
      if (!stop) throw new NotArchivedError(`${address} doesn't replay ${memento.uri}.`);
      return stop.capture;
    },
  };
}
