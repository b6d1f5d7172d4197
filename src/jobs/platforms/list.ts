import { existsSync } from "node:fs";
import { withoutInvisibleEdges } from "../../formats/tables/address-cell.js";
import type { InputTable } from "../../formats/tables/read.js";
import { UsageError } from "../../model/errors.js";
import { webUrl } from "../../model/urls.js";
import { urlIn } from "../../run/inputs/address.js";
import { tableOpener } from "../../run/inputs/open-table.js";
import type { Report } from "../../run/progress.js";
import type { RunWatcher } from "../../run/watcher.js";
import builtIn from "./platforms.json" with { type: "json" };

/** Hosts, each with what it belongs to. */
export type ByHost<T> = Map<string, T>;

/** A row of a user's list. Where it has no name, each host is a platform. */
interface ListedPlatform {
  where: string;
  name: string | undefined;
  hosts: string[];
}

const KNOWN_COLUMNS = ["platform", "name", "host", "hosts", "domain", "domains", "hostname", "url", "urls"];
const NAME_COLUMNS = [/^platforms?(?:[ _]?names?)?$/i, /^names?$/i];
const HOST_COLUMN = /(?:^|[ _.-])(?:hosts?|domains?)(?:[ _.-]?(?:names?|\d+))?$/i;
const MORE_HOSTS_COLUMN = /^(?:alias(?:es)?|short(?:[ _]?(?:link|url)s?)?)$/i;
const HEADER_REMEDY = "needs a header with the columns platform and host";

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
  const url = webUrl(withoutInvisibleEdges(text).replace(/^(https?:\/\/)?\*?\.?/i, "http://"));
  if (!url || !/^[\w-]+(\.[\w-]+)+\.?$/.test(url.hostname)) {
    throw new UsageError(
      `${where}: "${text}" is not a host. Write it as facebook.com, which covers its subdomains too.`,
    );
  }
  if (url.pathname !== "/" || url.search) {
    throw new UsageError(`${where}: "${text}" has a path, but platforms are told by host alone. Leave the path out.`);
  }
  return url.hostname.replace(/^www\.(?=.+\.)|\.$/g, "");
}

const hostsIn = (cell = ""): string[] => cell.match(/[^\s,;|"'[\]]+/g) ?? [];

async function rowsUnderHeader({ columns, rows }: InputTable, path: string): Promise<ListedPlatform[]> {
  const matching = (pattern: RegExp): string[] => columns.filter((name) => pattern.test(name.trim()));
  const [nameColumn] = NAME_COLUMNS.flatMap(matching);
  // Beside a column of hosts, a URL is a note, such as where to read about the platform.
  const named = matching(HOST_COLUMN);
  const hostColumns = [
    ...(named.length > 0 ? named : matching(/^urls?(?:[ _.-]?\d+)?$/i)),
    ...matching(MORE_HOSTS_COLUMN),
  ];
  // Without a name, any other column might be the one that holds it.
  if (columns.length > 0 && (hostColumns.length === 0 || (!nameColumn && columns.length > 1))) {
    throw new UsageError(`${path} ${HEADER_REMEDY}. It has: ${columns.join(", ")}`);
  }
  const listed: ListedPlatform[] = [];
  for await (const { line, cells, unnamed = [] } of rows) {
    const where = `${path}, line ${line}`;
    const stray = unnamed.flatMap((cell) => hostsIn(cell)).find((text) => urlIn(text)?.pathname === "/");
    if (stray) {
      throw new UsageError(`${where}: "${stray}" stands in a column with no name. Call that host2, or note.`);
    }
    const hosts = hostColumns.flatMap((column) => hostsIn(cells[column]));
    listed.push({ where, name: nameColumn && cells[nameColumn], hosts });
  }
  return listed;
}

/** Rows such as `Facebook,facebook.com,fb.me` or `Facebook: facebook.com`, of any length, or else one host each. */
async function bareRows({ rows }: InputTable, path: string): Promise<ListedPlatform[]> {
  const lines: { where: string; parts: string[] }[] = [];
  for await (const { line, cells } of rows) {
    const parts = Object.values(cells).flatMap((cell) => cell.split(/[\t,;|"]|:\s/));
    lines.push({ where: `${path}, line ${line}`, parts: parts.map((part) => part.trim()).filter(Boolean) });
  }
  // Some names look like hosts, as Last.fm does, so the first that doesn't shows where all of them stand.
  const namePlace = lines
    .filter(({ parts }) => parts.length > 1)
    .map(({ parts }) => parts.findIndex((part) => !part.includes(".")))
    .find((at) => at >= 0);
  return lines.map(({ where, parts }) => {
    if (namePlace === undefined && parts.length > 1) {
      throw new UsageError(`${where}: these could be one platform or several. The list ${HEADER_REMEDY}.`);
    }
    const name = namePlace === undefined ? undefined : (parts.splice(namePlace, 1)[0] ?? "");
    return { where, name, hosts: parts.flatMap((part) => hostsIn(part)) };
  });
}

/** A table of platforms and their hosts. In a list of hosts alone, each is a platform. */
export async function readList(path: string, report: Report, watcher?: RunWatcher): Promise<ByHost<string>> {
  if (!existsSync(path)) throw new UsageError(`--list ${path}: there is no such file.`);
  const table = await (await tableOpener(path, path, report.fail, watcher))(KNOWN_COLUMNS);
  const rows = await (table.headerless ? bareRows : rowsUnderHeader)(table, path).finally(() => table.close());
  const list: ByHost<string> = new Map();
  const spellings = new Map<string, string>();
  for (const { where, name, hosts } of rows) {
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
  if (list.size === 0) throw new UsageError(`${path} lists no platform. Give it the columns platform and host.`);
  return list;
}
