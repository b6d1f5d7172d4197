// A user's table of actors, and which of them a URL belongs to.
import { existsSync } from "node:fs";
import type { NodeAttributes } from "../../formats/graphs.js";
import { surplusInUrl, withoutInvisibleEdges } from "../../formats/tables/address-cell.js";
import { doubledColumn, findColumn, foldName, lineError, type TableRow } from "../../formats/tables/table.js";
import { UsageError } from "../../model/errors.js";
import type { Cell, Column } from "../../model/rows.js";
import { webUrl, withoutCredentials, withPlainEscapes } from "../../model/urls.js";
import { mementoAt, urlIn, wildcardProblem } from "../../run/inputs/address.js";
import { tableOpener } from "../../run/inputs/open-table.js";
import type { Report } from "../../run/progress.js";
import type { RunWatcher } from "../../run/watcher.js";
import { keySql, type NodeRule } from "../link-counts/link-counts.js";

/** The node of a URL that belongs to no actor. */
export const NO_ACTOR = "";

export interface Actors {
  /** Makes the table `actors`, of their names in the column `id`. */
  rule: NodeRule;
  attributes: NodeAttributes;
}

/** Actors' names by the `prefixOf` their URLs. `*.example.org` stands for a domain with its subdomains. */
type ByPrefix = Map<string, string>;

/** A URL without what its spellings differ in: the scheme, `www.`, letter case, a closing slash and the fragment. */
function prefixOf(url: URL): string {
  const host = url.hostname.replace(/^www\.(?=.+\.)|\.$/g, "") + (url.port && `:${url.port}`);
  // In twitter.com/#!/name, as in other sites of that time, the fragment is the path.
  const path = url.pathname === "/" && /^#!?\//.test(url.hash) ? url.hash.replace(/^#!?/, "") : url.pathname;
  let end = path.length;
  while (path[end - 1] === "/") end--;
  return withPlainEscapes(host + path.slice(0, end) + url.search).toLowerCase();
}

/** Looks up a URL's own prefixes, longest first, so the time doesn't depend on the number of actors. */
function actorFinder(byPrefix: ByPrefix): (url: URL) => string {
  const longest = [...byPrefix.keys()].reduce((most, { length }) => Math.max(most, length), 0);
  return (url) => {
    const whole = prefixOf(url);
    for (let end = Math.min(whole.length, longest); end > 0; end--) {
      const actor = "/?&;".includes(whole[end] ?? "/") && byPrefix.get(whole.slice(0, end));
      if (actor) return actor;
    }
    const labels = url.hostname.replace(/\.$/, "").split(".");
    for (let at = 0; at < labels.length; at++) {
      const actor = byPrefix.get(`*.${labels.slice(at).join(".")}`);
      if (actor) return actor;
    }
    return NO_ACTOR;
  };
}

function ruleOf(byPrefix: ByPrefix): NodeRule {
  const actorOf = actorFinder(byPrefix);
  const dividedHosts = new Set([...byPrefix.keys()].flatMap((prefix) => /^[^/?]+(?=[/?])/.exec(prefix) ?? []));
  return {
    async prepare(db) {
      await db.createList("actors", "id", new Set(byPrefix.values()));
      await db.createList(
        "divided_hosts",
        "host",
        [...dividedHosts].flatMap((host) => [host, `www.${host}`]),
      );
    },
    // A plainly spelled host decides by itself unless an actor has only a part of it, which leaves few different keys.
    keySql(column) {
      const host = keySql(column, "host");
      return `CASE WHEN regexp_full_match(${host}, '[a-z0-9.-]*[a-z]') AND ${host} NOT IN (FROM divided_hosts)
        THEN 'http://' || ${host} ELSE ${column} END`;
    },
    isNodeSql: () => "false",
    nodeOf(key) {
      const url = key === key.trim() ? webUrl(key) : undefined;
      return url ? actorOf(url) : null;
    },
  };
}

function prefixIn(text: string, refusal: (problem: string) => UsageError): string {
  if (!text) throw refusal("the row has no url. Fill it in, or take the row out.");
  const shown = `"${withoutCredentials(text).slice(0, 200)}"`;
  // An actor that matches nothing shows no failure, so a bare host counts as a second URL here.
  const [, ...rest] = text.split(/\s+/).map((word) => word.replace(/[,;|]$/, ""));
  if (rest.some(urlIn)) throw refusal(`${shown} holds several URLs. Give each a row, under the same name.`);
  const surplus = surplusInUrl(text);
  if (surplus) throw refusal(`${shown} ${surplus}.`);
  if (wildcardProblem(text, []) || /[^/]\*$/.test(text)) {
    throw refusal(`${shown} can't have a * there. Write example.org/news, or *.example.org for all subdomains.`);
  }
  const url = urlIn((mementoAt(text, [])?.url ?? text).replace(/\*$/, ""));
  if (!url) throw refusal(`${shown} is not a URL. Write it as example.org or https://example.org/news.`);
  return prefixOf(url);
}

/** Numbers, if all are written as numbers are, so that `007` and `1.10` stay as they were typed. */
function typeOf(texts: string[]): Column["type"] {
  const given = texts.filter(Boolean);
  const isNumber = (text: string): boolean => /^-?[\d.]{1,15}$/.test(text) && String(Number(text)) === text;
  if (given.length === 0 || !given.every(isNumber)) return "text";
  return given.some((text) => text.includes(".")) ? "number" : "integer";
}

/** Where an actor's rows differ, all their values are kept. A column whose name is taken gets `actor_` before it. */
function attributesOf(rowsByName: Map<string, TableRow[]>, names: string[], taken: string[]): NodeAttributes {
  const textOf = (rows: TableRow[], name: string): string =>
    [...new Set(rows.map(({ cells }) => cells[name]).filter(Boolean))].join("; ");
  const texts = new Map([...rowsByName].map(([actor, rows]) => [actor, names.map((name) => textOf(rows, name))]));
  const [reserved, used] = [new Set(taken), new Set([...taken, ...names].map(foldName))];
  const columns = names.map((own, at): Column => {
    let name = own;
    if (reserved.has(foldName(own))) while (used.has(foldName(name))) name = `actor_${name}`;
    return { name, type: typeOf([...texts.values()].map((cells) => cells[at] ?? "")) };
  });
  const cellOf = (text: string, at: number): Cell =>
    text ? (columns[at]?.type === "text" ? text : Number(text)) : null;
  return { columns, of: (id) => texts.get(id)?.map(cellOf) ?? [] };
}

/** Reads a table with the columns `name` and `url`. `taken` are the columns that nodes have already. */
export async function readActors(path: string, taken: string[], report: Report, watcher?: RunWatcher): Promise<Actors> {
  if (!existsSync(path)) throw new UsageError(`--actors ${path}: there is no such file.`);
  const table = await (await tableOpener(path, path, report.fail, watcher))(["url", "name"]);
  const rows: TableRow[] = [];
  for await (const row of table.rows) rows.push(row);
  if (rows.length === 0) throw new UsageError(`${path} lists no actor. Give it rows with a name and a url.`);
  const columns = table.columns.filter((name) => name.trim());
  const doubled = doubledColumn(columns, { knownColumns: columns });
  if (doubled) throw new UsageError(`${path}: ${doubled}`);
  const urlColumn = findColumn(columns, "url");
  // In a list of URLs alone, each names itself.
  const nameColumn = findColumn(columns, "name") ?? (columns.length === 1 ? urlColumn : undefined);
  if (!urlColumn || !nameColumn) {
    const found = table.headerless ? "" : ` It has: ${columns.join(", ")}`;
    throw new UsageError(`${path} needs a header with the columns name and url.${found}`);
  }

  const byPrefix: ByPrefix = new Map();
  const rowsByName = new Map<string, TableRow[]>();
  for (const row of rows) {
    const refusal = (problem: string): UsageError => lineError(path, row.line, problem);
    const prefix = prefixIn(withoutInvisibleEdges(row.cells[urlColumn] ?? ""), refusal);
    const spelled = nameColumn === urlColumn ? prefix : (row.cells[nameColumn] ?? "");
    const name = spelled
      .normalize()
      .replace(/[\s\p{Cc}]+/gu, " ")
      .trim();
    if (!name) throw refusal("the row has no name. Fill it in.");
    const rival = byPrefix.get(prefix) ?? name;
    if (rival !== name) throw refusal(`${prefix} is listed for ${rival} too. Keep one, or give each its own path.`);
    byPrefix.set(prefix, name);
    if (!rowsByName.get(name)?.push(row)) rowsByName.set(name, [row]);
  }
  const others = columns.filter((name) => name !== urlColumn && name !== nameColumn);
  return { rule: ruleOf(byPrefix), attributes: attributesOf(rowsByName, others, taken) };
}
