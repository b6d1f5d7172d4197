import { existsSync } from "node:fs";
import { findColumn, openTable } from "../../formats/tables/read.js";
import { UsageError } from "../../model/errors.js";
import { webUrl } from "../../model/urls.js";
import builtIn from "./platforms.json" with { type: "json" };

/** Hosts, each with what it belongs to. */
export type ByHost<T> = Map<string, T>;

const NAME_COLUMNS = ["platform", "name"];
const HOST_COLUMNS = ["host", "hosts", "domain", "domains", "hostname", "url", "urls"];

/** The entry for the host, or else for the nearest domain above it. */
export function entryFor<T>(entries: ByHost<T>, host: string): { entry: T; subdomain: string } | undefined {
  const labels = host.split(".");
  for (let at = 0; at < labels.length; at++) {
    const entry = entries.get(labels.slice(at).join("."));
    if (entry !== undefined) return { entry, subdomain: labels.slice(0, at).join(".") };
  }
  return undefined;
}

export function builtInList(): ByHost<string> {
  return new Map(
    builtIn.flatMap(({ platform, hosts, short = [] }) => [...hosts, ...short].map((host) => [host, platform])),
  );
}

function hostIn(text: string, where: string): string {
  const url = webUrl(text.replace(/^(https?:\/\/)?\*?\.?/i, "http://"));
  if (!url || !/^[\w-]+(\.[\w-]+)+\.?$/.test(url.hostname)) {
    throw new UsageError(`${where}: "${text}" is no host. Write it as facebook.com, which covers its subdomains too.`);
  }
  if (url.pathname !== "/" || url.search) {
    throw new UsageError(`${where}: "${text}" has a path, but platforms are told by host alone. Leave the path out.`);
  }
  return url.hostname.replace(/^www\.(?=.+\.)|\.$/g, "");
}

/** A table of platforms and their hosts. In a list of hosts alone, each is a platform. */
export async function readList(path: string): Promise<ByHost<string>> {
  if (!existsSync(path)) throw new UsageError(`--list ${path}: there is no such file.`);
  const table = await openTable(path, { name: path, knownColumns: [...NAME_COLUMNS, ...HOST_COLUMNS] });
  const { columns, headerless } = table;
  const among = (names: string[]): string[] => names.flatMap((name) => findColumn(columns, name) ?? []);
  const others = headerless ? columns.filter((name) => name !== "url") : [];
  // A header that this reader doesn't know could as well be the first row.
  const [nameColumn] = headerless ? others : among(NAME_COLUMNS);
  const hostColumns = [...among([...HOST_COLUMNS, "short"]), ...others.slice(1)];
  const list: ByHost<string> = new Map();
  const spellings = new Map<string, string>();
  try {
    if (columns.length > 0 && (hostColumns.length === 0 || (!nameColumn && columns.length > hostColumns.length))) {
      throw new UsageError(`${path} needs a header with the columns platform and host. It has: ${columns.join(", ")}`);
    }
    for await (const { line, cells } of table.rows) {
      const where = `${path}, line ${line}`;
      const name = nameColumn && cells[nameColumn];
      const hosts = hostColumns.flatMap((column) => cells[column]?.match(/[^\s,;|"'[\]]+/g) ?? []);
      if (name === "" || hosts.length === 0) {
        throw new UsageError(`${where}: the row has no ${name === "" ? "platform" : "host"}. Fill it in.`);
      }
      for (const host of hosts.map((text) => hostIn(text, where))) {
        const spelled = name?.normalize() ?? host;
        const platform = spellings.get(spelled.toLowerCase()) ?? spelled;
        spellings.set(spelled.toLowerCase(), platform);
        const rival = list.get(host) ?? platform;
        if (rival !== platform) throw new UsageError(`${where}: ${host} is listed for ${rival} too. Keep one.`);
        list.set(host, platform);
      }
    }
  } finally {
    await table.close();
  }
  if (list.size === 0) throw new UsageError(`${path} lists no platform. Give it the columns platform and host.`);
  return list;
}
