// The text of a document of any kind.

import type { Flaw } from "../model/flaws.js";
import { type DocumentKind, documentKind } from "./document-kind.js";
import { utf8Page } from "./html/encoding.js";
import { textLines } from "./html/text.js";
import { bodyOf, parsePage } from "./html/tree.js";
import { collapse } from "./html/visibility.js";
import type { PdfMetadata } from "./pdf/metadata.js";
import { codecs, detectedEncoding } from "./text.js";
import { unwrappedText } from "./wrapped-words.js";

interface DocumentText extends Partial<PdfMetadata> {
  kind: DocumentKind;
  /** Paragraphs are parted by a blank line, and words by one space. Bytes that can't be decoded are U+FFFD. */
  text: string;
  /** Says that a part of a PDF's text is missing. */
  flaw?: Flaw;
}

export interface DocumentSource {
  contentType: string | undefined;
  /** The user's choice, which goes before all that a page or a text declares. */
  encoding?: string;
}

/** A plain text's encoding: the user's choice, the header's, or else the likeliest. A byte order mark overrules it. */
export function plainEncoding(bytes: Buffer, { contentType = "", encoding }: DocumentSource): string {
  const label = /charset\s*=\s*["']?\s*([^\s"';,]+)/i.exec(contentType)?.[1];
  return encoding ?? (label ? codecs().labelToName(label) : undefined) ?? detectedEncoding(bytes);
}

/** A plain text with one line for each paragraph, and a blank line between them. */
export const plainParagraphs = (text: string): string =>
  text
    .replace(/\r\n?/g, "\n")
    .split(/\n[^\S\n]*\n|\f/)
    .map((paragraph) => collapse(unwrappedText(paragraph)))
    .filter(Boolean)
    .join("\n\n");

/**
 * The text that a reader sees in HTML, a PDF or plain text. Throws a `BacktrawlError` for a PDF that is scanned,
 * encrypted or too damaged to give any, and a `LimitError` for a document past the limits.
 */
export async function documentText(bytes: Buffer, source: DocumentSource): Promise<DocumentText> {
  const kind = documentKind(bytes, source.contentType) ?? "html";
  if (kind === "pdf") return { kind, ...(await (await import("./pdf/read.js")).readPdf(bytes)) };
  if (kind === "text") {
    return { kind, text: plainParagraphs(codecs().legacyHookDecode(bytes, plainEncoding(bytes, source))) };
  }
  const body = bodyOf(parsePage(utf8Page(bytes, source.contentType, source.encoding)));
  return { kind, text: body ? textLines(body).join("\n\n") : "" };
}
