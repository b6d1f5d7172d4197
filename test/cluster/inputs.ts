import { createHash } from "node:crypto";
import { record, revisit, warc, warcGz } from "../support/warc.js";

const MB = 1024 * 1024;

/** Bytes that gzip can't shrink, the same on every run. */
export const noise = (bytes: number, seed = "") =>
  createHash("shake256", { outputLength: bytes }).update(seed).digest();

export const page = (name, more = {}) => ({
  url: `https://example.org/${name}`,
  body: `<h1>${name}</h1><a href="/from-${name}">x</a><img src="/logo.png">`,
  ...more,
});

/** Records of about `megabytes` in all, with four pages to each. */
export const bulk = (name: string, megabytes: number) =>
  Array.from({ length: megabytes * 4 }, (_, n) => [
    page(`${name}-${n}`),
    page(`${name}-${n}.jpg`, { headers: { "Content-Type": "image/jpeg" }, body: noise(MB / 4, name + n) }),
  ]).flat();

const DIGEST = { "WARC-Payload-Digest": "sha1:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA" };

/** Files with all that makes reading in pieces hard: an archive inside a record, damage, and revisits across files. */
export function awkwardFiles() {
  const inner = record(
    { "WARC-Type": "resource", "WARC-Target-URI": "https://example.org/x.warc" },
    warc(bulk("in", 3)),
  );
  const again = (name) => revisit({ url: "https://example.org/kept", date: `${name}-01-01T00:00:00Z`, fields: DIGEST });
  return {
    "a.warc.gz": warcGz([again("2017"), ...bulk("a", 9), again("2018")]),
    "b.warc": warc([...bulk("b", 3), inner, ...bulk("c", 3)]),
    "c.warc": warc([page("before"), page("torn", { fields: { "Content-Length": "30" } }), page("after")]),
    "d.warc.gz": warcGz([page("kept", { fields: DIGEST })]),
  };
}

export const smallFiles = (count: number) =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [`small-${n}.warc`, warc([page(`small-${n}`)])]));

export function writeFiles(sh, files) {
  for (const [name, bytes] of Object.entries(files)) sh.write(name, bytes);
  return Object.keys(files);
}

/** A capture of one page for each of so many days. */
export const daily = (days: number, url = "https://example.org/") =>
  Array.from({ length: days }, (_, n) => ({
    url,
    timestamp: new Date(Date.UTC(2020, 0, n + 1)).toISOString().replace(/\D/g, "").slice(0, 14),
    body: `<h1>Day ${n}</h1><a href="/${n}">x</a>`,
  }));
