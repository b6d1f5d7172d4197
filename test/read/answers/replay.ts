import dns from "node:dns";
import { cpSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import net from "node:net";
import { join } from "node:path";
import { expect, vi } from "vitest";
import { scratchFolder } from "../../support/folder.js";
import { all } from "../../support/lists.js";

export type Run = (options: object) => AsyncIterable<unknown>;

/** A run's rows, and its failures in an order that timing doesn't change. */
export async function outcomeOf(run: Run, options: object) {
  const failures: string[] = [];
  const onFailure = ({ input, error }) => failures.push(`${input} ${error.name} ${error.passing} ${error.message}`);
  const rows = await all(run({ threads: 1, onFailure, ...options }));
  return { rows, failures: failures.sort() };
}

/** Every file under the folder, with its bytes. */
export const contentsOf = (folder: string) =>
  Object.fromEntries(
    (readdirSync(folder, { recursive: true }) as string[])
      .filter((name) => statSync(join(folder, name)).isFile())
      .map((name) => [name, readFileSync(join(folder, name), "base64")]),
  );

/** The collection as a colleague gets it: elsewhere, and with nothing but its WARC files. */
export function handedOver(collection: string) {
  const copy = join(scratchFolder(), "copy");
  cpSync(collection, copy, { recursive: true, filter: (path) => !/[\\/](\.backtrawl|indexes)$/.test(path) });
  return copy;
}

/** Runs offline with an empty cache, and fails if that opens a socket, looks up a name or changes the collection. */
export async function offlineOutcomeOf(run: Run, collection: string, options: object = {}) {
  const copy = handedOver(collection);
  const before = contentsOf(copy);
  vi.stubEnv("BACKTRAWL_CACHE", scratchFolder());
  const spies = [
    vi.spyOn(net.Socket.prototype, "connect"),
    vi.spyOn(net.Socket.prototype, "write"),
    vi.spyOn(dns.promises, "lookup"),
    vi.spyOn(dns, "lookup"),
  ];
  try {
    const outcome = await outcomeOf(run, { collection: copy, offline: true, ...options });
    const [connects, writes, ...lookups] = spies.map(({ mock }) => mock.calls);
    expect([connects, ...lookups].flat(), "connections and look-ups").toEqual([]);
    expect(
      writes.filter(([sent]) => /^[A-Z]+ \//.test(String(sent))),
      "requests",
    ).toEqual([]);
    expect(contentsOf(copy)).toEqual(before);
    return outcome;
  } finally {
    for (const spy of spies) spy.mockRestore();
    vi.unstubAllEnvs();
    rmSync(copy, { recursive: true });
  }
}

export const newCollection = () => join(scratchFolder(), "study");

/** Runs online and then offline, fails unless both give the same, and returns that. `online` is for the first run alone. */
export async function replayed(run: Run, online: object = {}, collection = newCollection()) {
  const first = await outcomeOf(run, { collection, ...online });
  expect(await offlineOutcomeOf(run, collection)).toEqual(first);
  return { ...first, collection };
}

/** A page that is another each time. */
export function counter() {
  let count = 0;
  return (_, response) => response.setHeader("content-type", "text/html").end(`<h1>${++count}</h1>`);
}
