import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { XmlDocument } from "libxml2-wasm";
import { onTestFinished } from "vitest";
import { scratchFile } from "./warc.js";

/** A row as `links` gives it. */
export const link = (source, target, more = {}) => ({
  date: "2010-09-03T10:00:00Z",
  source,
  target,
  kind: "anchor",
  ...more,
});

export const csvOf = (rows, delimiter = ",") =>
  [Object.keys(rows[0]), ...rows.map(Object.values)].map((cells) => `${cells.join(delimiter)}\n`).join("");

export const saved = (content, name = "links.csv") => scratchFile(name, content);

export const lines = (rows) => rows.map((row) => Object.values(row).join(" "));

/** Reads XML with libxml2, and gives the text of what a path finds. `g` is the namespace. */
export function xml(bytes, namespace) {
  const document = XmlDocument.fromBuffer(bytes);
  onTestFinished(() => document.dispose());
  return (path) => document.find(path, { g: namespace }).map((node) => node.content);
}

export const writeSampleLibrary = (folder) =>
  execFileSync(process.execPath, [fileURLToPath(new URL("../../examples/harvests.js", import.meta.url)), folder]);
