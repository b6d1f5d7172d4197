// The files that `check` takes for the URLs in them: documents, archive files, and folders of either.

import { statSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { basename } from "node:path";
import { filesUnder } from "../../collection/files.js";
import type { Citations } from "../../formats/citations/document.js";
import type { Citation } from "../../formats/citations/text.js";
import { doiKey, doiUrl } from "../../formats/doi.js";
import { withoutPageParts } from "../../formats/saved-files.js";
import { findLayout, isAddress, isComment, isEmpty } from "../../formats/tables/layout.js";
import { decodeServed } from "../../formats/text.js";
import { volumesOf } from "../../formats/warc/volumes.js";
import { BacktrawlError, LimitError } from "../../model/errors.js";
import { costsOneInput } from "../../model/failures.js";
import { flawError } from "../../model/flaws.js";
import { pageKey } from "../../model/urls.js";
import { urlIn } from "../../run/inputs/address.js";
import { addressInput, type CitingFiles, type ParseOptions, unusable } from "../../run/inputs/parse-input.js";
import { CITED_COLUMNS } from "../../run/inputs/parse-row.js";
import { Pool } from "../../run/pool.js";
import type { ParsedInput } from "../../run/unit.js";
import { recordedUrls } from "../evidence/recorded-urls.js";
import type { CheckTask } from "./thread.js";

const DOCUMENT_NAME = /\.(pdf|x?html?|md|markdown|[rq]md|bib|bibtex|bbl|tex|rst|ris|adoc)$/i;
const TABLE_NAME = /\.(csv|tsv|jsonl?|ndjson|parquet|xlsx|gz|zstd?)$/i;
/** Their text is packed or escaped, so that addresses would be missed or garbled. */
const UNREAD_NAME = /\.(docx?|odt|rtf|pages|pptx?|odp|epub|mht(ml)?|webarchive|eml)$/i;
const MAX_BYTES = 128 * 1024 * 1024;
/** A book takes longer than a page may. */
const PARSING_SECONDS = 300;

const isOneInput = (line: string): boolean =>
  Boolean(doiUrl(line)) || (isAddress(line) && !/\s|[,;]https?:|[.,;]$/.test(line));

/** Whether text that its name says nothing about is a table, or a list of one address a line. */
function isTableText(text: string): boolean {
  const lines = text.split(/\r\n?|\n/).slice(0, 200);
  const content = lines.filter((line) => !isEmpty(line) && !isComment(line)).map((line) => line.trim());
  if (/^(\{\s*("|$)|\[\s*([[{"]|$))/.test(content[0] ?? "") || content.every(isOneInput)) return true;
  try {
    const { header, delimiter, names, skip } = findLayout(lines, { name: "", knownColumns: CITED_COLUMNS });
    const rows = lines.slice(skip).filter((line) => !isEmpty(line) && !isComment(line));
    // A title may stand above a list, but any address up there would be lost.
    if (lines.slice(0, skip).some((line) => /:\/\/|www\.|10\.\d{4}/.test(line))) return false;
    if (!delimiter) return rows.length > 0 && rows.every((row) => isOneInput(row.trim().replace(/^"|"$/g, "")));
    if (names.some((name) => CITED_COLUMNS.includes(name.trim().toLowerCase())) && header !== undefined) return true;
    // Prose has a space after its commas.
    const cells = rows.map((row) => row.split(delimiter));
    const areEven = cells.every((row) => row.length === names.length && !row.some((cell) => cell.startsWith(" ")));
    return areEven && cells.some((row) => row.some((cell) => isOneInput(cell)));
  } catch (error) {
    // The table's reader says what is wrong with it.
    if (error instanceof BacktrawlError) return true;
    throw error;
  }
}

function isDocument(name: string, start: Buffer): boolean {
  const magic = start.toString("latin1", 0, 1024);
  if (DOCUMENT_NAME.test(name) || UNREAD_NAME.test(name) || magic.startsWith("%PDF-")) return true;
  if (TABLE_NAME.test(name) || ["PAR1", "PK\x03\x04", "\x1f\x8b"].some((own) => magic.startsWith(own))) return false;
  const text = decodeServed(start);
  const isBinary = (text.match(/[^\P{Cc}\s]/gu)?.length ?? 0) > text.length / 20;
  return !isBinary && !isTableText(text);
}

/** In a list of addresses with a few notes between them, a bare host on a line of its own is one of the list. */
function withSchemes(bytes: Buffer, name: string): Buffer {
  if (DOCUMENT_NAME.test(name) || bytes.includes("%PDF-")) return bytes;
  const lines = decodeServed(bytes).split(/\r\n?|\n/);
  const content = lines.map((line) => line.trim()).filter(Boolean);
  if (content.filter(isOneInput).length < content.length / 2) return bytes;
  const hasNoScheme = (line: string): boolean => isOneInput(line) && !line.includes("://") && Boolean(urlIn(line));
  return Buffer.from(lines.map((line) => (hasNoScheme(line.trim()) ? `http://${line.trim()}` : line)).join("\n"));
}

/** The inputs for a document's citations. A URL that it also cites by a memento gets that memento's date. */
function inputsOf(cited: Citation[], options: ParseOptions): ParsedInput[] {
  const inputs = cited.flatMap(({ url, ...spellings }): ParsedInput[] => {
    const input = addressInput(url, options);
    return input?.kind === "live" ? [{ ...input, ...spellings }] : input ? [input] : [];
  });
  const dates = new Map(inputs.flatMap((one) => (one.kind === "live" && one.at ? [[pageKey(one.url), one.at]] : [])));
  return inputs.map((one) => (one.kind === "live" ? { ...one, at: one.at ?? dates.get(pageKey(one.url)) } : one));
}

/** A document that can't be read is among them, to be named, unless it was also saved as PDF or HTML. */
async function citingFilesIn(folder: string): Promise<string[]> {
  const all = withoutPageParts(await filesUnder(folder, { listClosed: true }));
  // macOS and Word put files of their own beside a document.
  const files = all.filter((file) => !/^(\._|~\$)/.test(basename(file)));
  const exported = new Set(files.flatMap((file) => /^(.*)\.(?:pdf|html?)$/is.exec(file)?.[1] ?? []));
  return files.filter((file) =>
    UNREAD_NAME.test(file)
      ? !exported.has(file.replace(UNREAD_NAME, ""))
      : DOCUMENT_NAME.test(file) || /\.(txt|wacz|w?arc(\.gz|\.zstd?)?)$/i.test(file),
  );
}

export function citingFiles(signal: AbortSignal | undefined): CitingFiles {
  /** The inputs are read more than once, as to count them. */
  const documents = new Map<string, Promise<Citations>>();
  let pool: Pool<CheckTask, Citations> | undefined;

  async function parse(path: string, name: string): Promise<Citations> {
    if (statSync(path).size > MAX_BYTES) throw new LimitError("It is larger than the limit of 128 MB. Split it.");
    const body = withSchemes(await readFile(path), name);
    const module = new URL("./thread.js", import.meta.url).href;
    pool ??= new Pool({ module, threads: 1, seconds: PARSING_SECONDS, signal });
    return pool.run({ body, name }, { bytes: body.length });
  }

  async function* inFile(path: string, name: string, options: ParseOptions): AsyncGenerator<ParsedInput> {
    const unread = UNREAD_NAME.exec(name)?.[0];
    if (unread) return yield unusable(name, `A ${unread} file can't be read for its links. Save it as PDF or HTML.`);
    const volumes = await volumesOf(path);
    for (const volume of volumes ?? []) {
      for await (const item of recordedUrls(volume)) {
        if (item.kind === "url") yield* inputsOf([{ url: item.url }], options);
        else if (item.kind === "damage") yield unusable(name, item.error);
      }
    }
    if (volumes) return;
    const reading = documents.get(path) ?? parse(path, name);
    documents.set(path, reading);
    const { cited, flaw } = await reading;
    const problem = flawError([], flaw);
    if (problem) yield unusable(name, problem);
    else if (cited.length === 0) options.onNoCitations?.();
    yield* inputsOf(cited, options);
  }

  async function* inputsAt(path: string, name: string, options: ParseOptions): AsyncGenerator<ParsedInput> {
    const isFolder = statSync(path).isDirectory();
    const files = isFolder ? await citingFilesIn(path) : [path];
    if (files.length === 0) yield unusable(name, "The folder holds no document and no archive file.");
    for (const file of files) {
      const shown = isFolder ? file : name;
      options.watcher?.read?.(file);
      try {
        yield* inFile(file, shown, options);
      } catch (error) {
        if (costsOneInput(error)) yield unusable(shown, error);
        else if (error instanceof Error && "syscall" in error)
          yield unusable(shown, `It can't be read (${error.message}).`);
        else throw error;
      }
    }
  }

  return { isDocument, inputsAt, keyOf: (url) => pageKey(doiKey(url)), close: async () => pool?.close() };
}
