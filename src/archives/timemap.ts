// A Memento TimeMap (RFC 7089) names the captures of one exact URL by their dates and addresses, and no more.

import { surtKey } from "../formats/cdxj.js";
import { parseLinks, type TypedLink } from "../formats/link-format.js";
import { type Memento, type MementoQuery, parseMementoAddress } from "../model/archive.js";
import { isRedirect } from "../model/capture.js";
import { instantOf, toTimestamp } from "../model/dates.js";
import { BacktrawlError, LimitError } from "../model/errors.js";
import { webUrl, withoutCredentials } from "../model/urls.js";
import type { FetchResponse } from "../net/fetcher.js";
import type { Verdict } from "../net/retry.js";
import { archiveFetcher } from "../net/stack.js";
import { toMemento } from "./index-lines.js";
import { isWebPage, replayRefusal, saysBlocked, shareableUrl, textOf, verdictOn } from "./responses.js";
import type { ArchiveServer } from "./server.js";
import { rangeOf, type Timeline } from "./timeline.js";

const MOST_PAGES = 1000;

export interface LinkedMemento extends Memento {
  /** The address that the link gives, on the server that was asked. */
  target: string;
}

/** A URL's captures in order of date, or undefined after a 404 that may also mean that the server has no TimeMaps. */
type ReadTimeMap = (query: MementoQuery, canShrink?: boolean) => Promise<LinkedMemento[] | undefined>;

export function timeMaps(server: ArchiveServer): ReadTimeMap {
  const { endpoint, address, options } = server;
  const fetch = archiveFetcher(endpoint, "index", options, judge);
  return async (query, canShrink) => {
    const url = await shareableUrl(address, query.url);
    const { start, end } = rangeOf(query);
    const found = new Map<string, LinkedMemento>();
    const first = `${endpoint}/timemap/link/${url}`;
    // The loop also reaches the pages that are added on the way.
    const pages = new Set([webUrl(first)?.href ?? first]);
    for (const page of pages) {
      if (pages.size > MOST_PAGES) {
        throw new LimitError(`The TimeMap of ${url} has more than the limit of ${MOST_PAGES} pages.`);
      }
      const response = await fetch({ url: page, signal: query.signal, canShrink });
      const text = await textOf(response).finally(() => response.discard());
      if (response.status === 404 && pages.size === 1) {
        return response.headers["content-type"]?.includes("link-format") ? [] : undefined;
      }
      const movedTo = isRedirect(response) ? onServer(endpoint, response.headers.location, page) : undefined;
      if (movedTo?.includes("/timemap") && !pages.has(movedTo)) {
        pages.add(movedTo);
        continue;
      }
      const links = response.status === 200 ? linksIn(text) : undefined;
      if (!links) throw replayRefusal(address, url, response, text);
      const original = links.find(({ rel }) => rel.includes("original"))?.target ?? url;
      for (const link of links) {
        const { from = "", until = "" } = link.parameters;
        if (link.rel.includes("memento")) {
          const memento = linkedMemento(server, link, original, page);
          if (memento) found.set(memento.uri, memento);
          else query.onOddLine?.(`<${link.target}> ${link.parameters.datetime}`);
        } else if (isFurtherPage(link) && !(Date.parse(from) > end || Date.parse(until) < start)) {
          pages.add(onServer(endpoint, link.target, page) ?? page);
        }
      }
    }
    const key = surtKey(url);
    const mementos = [...found.values()].map((memento) => ({ ...memento, key }));
    return mementos.sort((a, b) => Number(a.timestamp) - Number(b.timestamp));
  };
}

const isFurtherPage = ({ rel, parameters: { type = "link-format" } }: TypedLink): boolean =>
  rel.some((name) => /^(timemap|next|prev)$/.test(name)) && !rel.includes("self") && type.includes("link-format");

/** The path that a link names, on the server that the user chose. An archive behind a proxy names itself by another host. */
function onServer(endpoint: string, link: string | undefined, base: string): string | undefined {
  const target = webUrl(link ?? "", withoutCredentials(base));
  return target && new URL(`${target.pathname.replace(/^\/+/, "/")}${target.search}`, endpoint).href;
}

/** The capture that a link of a TimeMap or of a `Link` header names. Undefined if it has no usable URL or date. */
export function linkedMemento(
  { endpoint, address }: ArchiveServer,
  link: TypedLink,
  original: string,
  base: string,
): LinkedMemento | undefined {
  const target = onServer(endpoint, link.target, base);
  const date = Date.parse(link.parameters.datetime ?? "");
  if (!target || Number.isNaN(date)) return undefined;
  const own = withoutCredentials(target);
  const shaped = parseMementoAddress(own);
  const isUsual = shaped?.archive === address;
  const { hostname } = new URL(link.target, base);
  if (!isUsual && hostname !== new URL(address).hostname) {
    throw new BacktrawlError(`${address} lists captures that lie at ${hostname}. Name that archive in --archive.`);
  }
  const url = shaped?.url ?? (webUrl(original) ? original : `http://${original}`);
  const memento = toMemento({ text: "", key: surtKey(url), url, timestamp: toTimestamp(date) }, address);
  return memento && { ...memento, uri: isUsual ? memento.uri : own, target };
}

/** Serves a timeline from a TimeMap's captures. */
export function timelineOf(
  mementos: LinkedMemento[],
  look: (memento: LinkedMemento) => ReturnType<Timeline["look"]>,
): Timeline {
  const byUri = new Map(mementos.map((memento) => [memento.uri, memento]));
  /** How many lie before the instant. */
  function countBefore(instant: number): number {
    let [low, high] = [0, mementos.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (instantOf((mementos[middle] as Memento).timestamp) < instant) low = middle + 1;
      else high = middle;
    }
    return low;
  }
  return {
    async *between({ start, end }, backwards) {
      const [first, beyond] = [countBefore(start), countBefore(end + 1)];
      for (let done = 0; first + done < beyond; done++) {
        // The target may hold the archive's password.
        const { target: _, ...memento } = mementos[backwards ? beyond - 1 - done : first + done] as LinkedMemento;
        yield memento;
      }
    },
    look: ({ uri }) => look(byUri.get(uri) as LinkedMemento),
  };
}

/** Undefined for anything but a whole TimeMap: an outage page, or a response that ends in mid-link or in an error. */
function linksIn(text: string): TypedLink[] | undefined {
  if (!/^\s*(<\S|$)/.test(text) || /^\s*<(!|html)/i.test(text)) return undefined;
  const { links, isWhole } = parseLinks(text.trim());
  const last = links.at(-1);
  return isWhole && (!last?.rel.includes("memento") || last.parameters.datetime) ? links : undefined;
}

async function judge(response: FetchResponse): Promise<Verdict> {
  const text = await textOf(response);
  const isTimeMap = response.status === 200 && (text.trim() ? linksIn(text) : !isWebPage(response));
  return isTimeMap || saysBlocked(response, text) ? "final" : verdictOn(response);
}
