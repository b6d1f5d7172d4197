import type { Memento } from "../model/archive.js";

/** A crawl can meet millions of hosts, so only the largest are named. */
const HOSTS_NAMED = 1000;

type Counts = [value: string, captures: number][];

export interface Totals {
  captures: number;
  urls: number;
  hosts: number;
  /** `day` is in order of time, the others have the largest first. An unknown type or status is empty. */
  by: Record<"day" | "host" | "type" | "status", Counts>;
}

const largestFirst = (counts: Iterable<Counts[number]>): Counts => [...counts].sort((a, b) => b[1] - a[1]);

/** Sums up mementos that come in the order of their keys, and so host by host. */
export function totaller(): { add(memento: Memento): void; end(): Totals } {
  const [days, types, statuses] = [new Map<string, number>(), new Map<string, number>(), new Map<string, number>()];
  const count = (counts: Map<string, number>, value: string): unknown =>
    counts.set(value, (counts.get(value) ?? 0) + 1);
  const sums = { captures: 0, urls: 0, hosts: 0 };
  let hosts: Counts = [];
  let host: Counts[number] = ["", 0];
  let [lastKey, hostKey] = ["", " "];
  return {
    add({ key, url, timestamp, mime, status }) {
      if (!key.startsWith(hostKey)) {
        if (hosts.length >= 2 * HOSTS_NAMED) hosts = largestFirst(hosts).slice(0, HOSTS_NAMED);
        hostKey = key.slice(0, key.indexOf(")") + 1) || key;
        host = [URL.parse(url)?.host.replace(/^www\d*\.(?=.)/, "") ?? url, 0];
        hosts.push(host);
        sums.hosts++;
      }
      if (key !== lastKey) sums.urls++;
      lastKey = key;
      sums.captures++;
      host[1]++;
      count(days, timestamp.slice(0, 8));
      count(types, mime);
      count(statuses, String(status ?? ""));
    },
    end: () => ({
      ...sums,
      by: {
        day: [...days].sort().map(([day, captures]) => [day.replace(/(....)(..)/, "$1-$2-"), captures]),
        host: largestFirst(hosts).slice(0, HOSTS_NAMED),
        type: largestFirst(types),
        status: largestFirst(statuses),
      },
    }),
  };
}
