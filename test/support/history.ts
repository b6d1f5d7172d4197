import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { scrape } from "../../dist/index.js";
import type { Held } from "./archive-index.js";
import { pick } from "./command.js";
import { scratchFolder } from "./folder.js";
import { all } from "./lists.js";
import { warcGz } from "./warc.js";
import { type StandInOptions, wayback } from "./wayback.js";

export const ORG = "http://org.example/";
export const fields = { t: "h1" };

/** A page under `ORG` whose heading is its date, unless `more` has a body. The date may be cut short. */
export const held = (date: string, path = "", more = {}): Held => ({
  url: new URL(path, ORG).href,
  timestamp: date + "0101120000".slice(date.length - 4),
  body: `<h1>${date}</h1>`,
  ...more,
});
export const moved = (date: string, path: string, location: string) =>
  held(date, path, { status: 301, location, body: "" });

/** An archive whose replay answers each timestamp in `swaps` with the capture at another. */
export function swapping(captures: Held[], swaps: Record<string, string> = {}, options: StandInOptions = {}) {
  const intercept = (request, response) => {
    const [, timestamp, url] = /^\/web\/(\d+)id_\/(.+)/.exec(request.url) ?? [];
    return swaps[timestamp] && response.writeHead(302, { location: `/web/${swaps[timestamp]}id_/${url}` }).end();
  };
  return wayback(captures, { intercept, ...options });
}

/** The rows of a scrape of headings, with its failures and what it passed over. */
export async function scraped(inputs, options = {}) {
  const failures = [];
  let skipped = {};
  const onProgress = (progress) => {
    skipped = Object.fromEntries(Object.entries(progress.skipped).filter(([, count]) => count));
  };
  const onFailure = ({ error }) => failures.push(error.message);
  const rows = await all(scrape(inputs, { fields, threads: 1, onFailure, onProgress, ...options }));
  return { rows, texts: pick(rows, "t"), failures, skipped };
}

/** A page for a WARC file, as `held` is for an archive. */
export const filed = (date: string, url = ORG, body = `<h1>${date}</h1>`) => ({ url, date: `${date}T00:00:00Z`, body });

export function folderOfWarcs(files) {
  const folder = scratchFolder();
  for (const [name, pages] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), warcGz(pages));
  }
  return folder;
}
