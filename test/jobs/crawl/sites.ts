import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { crawl } from "../../../dist/index.js";
import { csv } from "../../support/command.js";
import { scratchFolder } from "../../support/folder.js";
import { serve } from "../../support/server.js";

export const page = (title, ...hrefs) =>
  `<h1>${title}</h1>${hrefs.map((href) => `<a href="${href}">link</a>`).join("")}`;
export const moved = (location, status = 301) => ({ status, headers: { location } });
export const text = (body) => ({ headers: { "content-type": "text/plain" }, body });
export const pathOf = (url: string) => url.replace(/^https?:\/\/[^/]+/, "");
export const asked = ({ requests }) => requests.map(({ path }) => path).sort();

/** Crawls through the library, into a new folder unless one is given. */
export async function crawled(urls, options = {}) {
  const dir = options.dir ?? join(scratchFolder(), "out");
  const [rows, failures, notices] = [[], [], []];
  const hooks = { onFailure: (failure) => failures.push(failure), onNotice: (notice) => notices.push(notice) };
  for await (const row of crawl(urls, { dir, threads: 1, ...hooks, ...options })) rows.push(row);
  const table = (name) => csv(readFileSync(join(dir, name)));
  const skipped = Object.fromEntries(table("skipped.csv").map(({ url, reason }) => [pathOf(url), reason]));
  const byPath = Object.fromEntries(rows.map((row) => [pathOf(row.url), row]));
  return { dir, rows, byPath, paths: rows.map(({ url }) => pathOf(url)), failures, notices, table, skipped };
}

/** Page n links to the home page and to four more. `gate` sees each request first, and returns true if it answered. */
export function tree(size, gate: (number: number, response) => unknown = () => false) {
  return serve(async (request, response) => {
    if (request.url === "/robots.txt") return response.writeHead(404).end();
    const number = Number(request.url.slice(1));
    if (await gate(number, response)) return;
    const children = [1, 2, 3, 4].map((child) => number * 4 + child).filter((child) => child < size);
    response.writeHead(200, { "content-type": "text/html" }).end(page(`P${number}`, "/", ...children));
  });
}

export const treeTitles = (size) => Array.from({ length: size }, (_, number) => `P${number}`);

/** Every file under the folder, with its size and the time of its last change. */
export function snapshot(folder) {
  return readdirSync(folder, { recursive: true }).map((name) => {
    const { size, mtimeMs } = statSync(join(folder, String(name)));
    return [name, size, mtimeMs];
  });
}
