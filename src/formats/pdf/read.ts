// A PDF's text and links. Whatever keeps a part of the text from being read is a failure or a flaw.

import { MAX_PAGE_BYTES } from "../../model/capture.js";
import { BacktrawlError, LimitError } from "../../model/errors.js";
import type { Flaw } from "../../model/flaws.js";
import { isDamaged } from "./damage.js";
import { linesOf, type TextLine } from "./lines.js";
import { metadataOf, type PdfMetadata } from "./metadata.js";
import { paragraphsOf } from "./paragraphs.js";
import { eachPage, isCut, type OpenPdf, withPdf } from "./pdfium.js";

interface PdfText extends PdfMetadata {
  text: string;
  flaw?: Flaw;
}

interface LinkedLine {
  text: string;
  links: string[];
}

const MAX_PAGES = 20_000;
const MAX_LINES = 1_000_000;
const OBJECT = { image: 3, form: 5 };
const LINK_ANNOTATION = 2;
/** A scanned page may have a stamp or a number of so many words. */
const STAMP_WORDS = 20;
/** Formulas have a few signs that their fonts don't name. */
const UNMAPPED_SHARE = 0.1;
const COPY = "Look for another copy.";
const OCR = "Run it through an OCR program, and read the result.";

/** The share of the page that its largest image covers. */
function imageShare({ api, scratch, result }: OpenPdf, page: number): number {
  const holdsImage = (object: number): boolean => {
    const type = api.FPDFPageObj_GetType(object);
    const length = type === OBJECT.form ? api.FPDFFormObj_CountObjects(object) : 0;
    return (
      type === OBJECT.image || Array.from({ length }, (_, at) => api.FPDFFormObj_GetObject(object, at)).some(holdsImage)
    );
  };
  let largest = 0;
  for (let index = api.FPDFPage_CountObjects(page) - 1; index >= 0; index--) {
    const object = api.FPDFPage_GetObject(page, index);
    if (!holdsImage(object) || !api.FPDFPageObj_GetBounds(object, scratch, scratch + 4, scratch + 8, scratch + 12))
      continue;
    largest = Math.max(largest, (result(2, "float") - result(0, "float")) * (result(3, "float") - result(1, "float")));
  }
  return largest / (api.FPDF_GetPageWidthF(page) * api.FPDF_GetPageHeightF(page));
}

/** What the pages gave. `lost` and `scanned` hold page numbers. */
interface Contents {
  lines: TextLine[];
  pages: number;
  lost: number[];
  scanned: number[];
  words: number;
  unmapped: number;
}

function contentsOf(pdf: OpenPdf, onPage?: (page: number, lines: TextLine[]) => void): Contents {
  const tooLong = (limit: string): LimitError => new LimitError(`The PDF is past the limit of ${limit}. Split it.`);
  if (pdf.api.FPDF_GetPageCount(pdf.handle) > MAX_PAGES) throw tooLong("20,000 pages");
  const all: Contents = { lines: [], pages: 0, lost: [], scanned: [], words: 0, unmapped: 0 };
  let characters = 0;
  const pages = eachPage(pdf, (handle) => {
    const page = linesOf(pdf, handle);
    onPage?.(handle, page.lines);
    return { ...page, isScanned: page.words <= STAMP_WORDS && imageShare(pdf, handle) > (page.words > 0 ? 0.9 : 0) };
  });
  for (const page of pages) {
    all.pages++;
    if (!page) all.lost.push(all.pages);
    if (page?.isScanned) all.scanned.push(all.pages);
    all.words += page?.words ?? 0;
    all.unmapped += page?.unmapped ?? 0;
    for (const line of page?.lines ?? []) {
      all.lines.push(line);
      characters += line.text.length;
    }
    if (characters > MAX_PAGE_BYTES || all.lines.length > MAX_LINES) throw tooLong("32 MB or a million lines of text");
  }
  return all;
}

function whichPages(numbers: number[], count: number): string {
  return `${numbers.length} of its ${count} pages (${numbers.slice(0, 5).join(", ")}${numbers.length > 5 ? ", …" : ""})`;
}

function flawOf({ pages, lost, scanned, words, unmapped }: Contents): Flaw | undefined {
  const partial = (message: string): Flaw => ({ kind: "partial", message });
  if (lost.length > 0) return partial(`The PDF is damaged: ${whichPages(lost, pages)} can't be read. ${COPY}`);
  const areCovers = pages > 4 && scanned.every((number) => number === 1 || number === pages);
  if (scanned.length > 0 && !areCovers) {
    return partial(`The PDF has only an image, as if scanned, on ${whichPages(scanned, pages)}. ${OCR}`);
  }
  if (unmapped <= words * UNMAPPED_SHARE) return undefined;
  const share = Math.round((100 * unmapped) / words);
  return { kind: "undecodable", message: `The PDF's fonts don't name the letters of ${share}% of its words. ${OCR}` };
}

function damageIn(bytes: Buffer, { api, handle }: OpenPdf): Flaw | undefined {
  if (isCut(bytes)) return { kind: "cut", message: `The PDF is cut short, so text may be missing. ${COPY}` };
  if (!isDamaged(bytes, api.FPDF_GetSecurityHandlerRevision(handle) >= 0)) return undefined;
  return { kind: "partial", message: `The PDF is damaged, so text may be missing. ${COPY}` };
}

/** Throws a `BacktrawlError` for a PDF that gives no text, and says why. */
export async function readPdf(bytes: Buffer): Promise<PdfText> {
  const { isScanned, ...read } = await withPdf(bytes, (pdf) => {
    const damage = damageIn(bytes, pdf);
    const contents = contentsOf(pdf);
    const text = paragraphsOf(contents.lines);
    const isScanned = !damage && contents.scanned.length > 0;
    return { text, ...metadataOf(pdf, text), flaw: damage ?? flawOf(contents), isScanned };
  });
  if (read.text) return read;
  if (isScanned) throw new BacktrawlError(`The PDF is scanned: it has images, and no text. ${OCR}`);
  throw new BacktrawlError(read.flaw?.message ?? `The PDF has no text: it is blank, drawn or scanned. ${OCR}`);
}

/** Gives each of a page's link annotations to the line that it lies on, from left to right. */
function withLinks({ api, handle, scratch, result, string }: OpenPdf, page: number, lines: TextLine[]): LinkedLine[] {
  const links: { address: string; left: number; line: number }[] = [];
  for (let index = 0, count = api.FPDFPage_GetAnnotCount(page); index < count; index++) {
    const annotation = api.FPDFPage_GetAnnot(page, index);
    const isLink = api.FPDFAnnot_GetSubtype(annotation) === LINK_ANNOTATION;
    const action = isLink ? api.FPDFLink_GetAction(api.FPDFAnnot_GetLink(annotation)) : 0;
    const address = string("utf8", (buffer, size) => api.FPDFAction_GetURIPath(handle, action, buffer, size));
    api.FPDFAnnot_GetRect(annotation, scratch);
    const [left = 0, top = 0, right = 0, bottom = 0] = [0, 1, 2, 3].map((at) => result(at, "float"));
    api.FPDFPage_CloseAnnot(annotation);
    if (!address) continue;
    const distances = lines.map(
      ({ start, end, depth, size }) =>
        Math.abs(size / 4 - depth - (top + bottom) / 2) + Math.max(start - right, left - end - size, 0),
    );
    const line = distances.reduce((best, distance, at) => (distance < (distances[best] as number) ? at : best), 0);
    links.push({ address, left, line });
  }
  const linked = (lines.length > 0 ? lines : [{ text: "" }]).map(({ text }): LinkedLine => ({ text, links: [] }));
  for (const { address, line } of links.sort((a, b) => a.left - b.left)) linked[line]?.links.push(address);
  return linked;
}

/** A PDF's lines as they are printed, each with the addresses of its link annotations, as the PDF spells them. */
export function linkedLines(bytes: Buffer): Promise<{ lines: LinkedLine[]; flaw?: Flaw }> {
  return withPdf(bytes, (pdf) => {
    const damage = damageIn(bytes, pdf);
    const pages: LinkedLine[][] = [];
    const contents = contentsOf(pdf, (page, lines) => pages.push(withLinks(pdf, page, lines)));
    return { lines: pages.flat(), flaw: damage ?? flawOf(contents) };
  });
}
