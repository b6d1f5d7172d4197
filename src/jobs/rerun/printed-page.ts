// One HTML file that loads nothing, runs nothing and prints well. All that is put into it stays text.
import { escaped } from "../../formats/markup.js";
import { figure } from "../../model/figures.js";
import { withSecretsHidden } from "../study/secrets.js";

/** Markup that is safe as it is. Any other value is escaped where it is put in. */
export class SafeHtml {
  constructor(readonly text: string) {}
}

export type Printable = SafeHtml | string | number | false | undefined | readonly Printable[];

function textOf(content: Printable): string {
  if (Array.isArray(content)) return content.map(textOf).join("");
  if (content instanceof SafeHtml) return content.text;
  if (content === false || content === undefined) return "";
  // Direction marks could make a command read as another.
  return escaped(withSecretsHidden(String(content)).replace(/[\u202A-\u202E\u2066-\u2069]/g, "\uFFFD"));
}

export const html = (parts: TemplateStringsArray, ...values: Printable[]): SafeHtml =>
  new SafeHtml(parts.map((part, at) => part + textOf(values[at])).join(""));

export const ROWS_SHOWN = 25;

/** The first rows, of `total`. A heading that begins with `#` is that of a column of numbers. */
export function table(headings: string[], rows: Printable[][], total = rows.length, most = ROWS_SHOWN): Printable {
  const kindOf = (at: number): string => (headings[at]?.startsWith("#") ? "number" : "text");
  const shown = rows.slice(0, most);
  const head = headings.map(
    (heading, at) => html`<th scope="col" class="${kindOf(at)}">${heading.replace("#", "")}</th>`,
  );
  const body = shown.map(
    (row) => html`<tr>${row.map((cell, at) => html`<td class="${kindOf(at)}">${cell}</td>`)}</tr>\n`,
  );
  return [
    html`<div class="wide"><table><thead><tr>${head}</tr></thead><tbody>\n${body}</tbody></table></div>\n`,
    total > shown.length && html`<p class="small">And ${figure(total - shown.length)} more.</p>\n`,
  ];
}

export const list = (lines: string[]): Printable =>
  lines.length > 0 && html`<ul>${lines.map((line) => html`<li>${line}</li>`)}</ul>\n`;
const STYLE = new SafeHtml(`
@page { margin: 2cm }
html { color: #111; background: #fff; font: 11pt/1.45 Georgia, "Times New Roman", serif }
body { max-width: 48rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { font-size: 1.7rem; line-height: 1.2 }
h2 { font-size: 1.3rem; margin: 2rem 0 .6rem; border-bottom: 1px solid #999 }
h3 { font-size: 1.1rem; margin: 1.8rem 0 .5rem }
h4 { font-size: 1rem; margin: 1rem 0 .2rem }
h2, h3, h4, thead { break-after: avoid }
tr, pre, blockquote, dl { break-inside: avoid }
pre, code { font: .82rem/1.45 ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace }
pre { white-space: pre-wrap; margin: .5rem 0; padding: .5rem .7rem; border: 1px solid #ccc; background: #f6f6f6 }
pre span { display: inline-block }
.digest { font-size: .68rem }
dl { display: grid; grid-template-columns: max-content 1fr; gap: .15rem 1rem; margin: .6rem 0 }
dt { font-weight: bold }
dd, dd p { margin: 0; min-width: 0 }
ul { margin: .3rem 0; padding-left: 1.2rem; font-size: .9rem }
.wide { overflow-x: auto }
table { width: 100%; border-collapse: collapse; font-size: .88rem; border-block: 1px solid #111 }
th, td { padding: .2rem .8rem .2rem 0; text-align: left; vertical-align: baseline }
th { border-bottom: 1px solid #111 }
td.text { min-width: 5.5rem }
@media print, (min-width: 40rem) { td.text:first-child { min-width: 13rem } }
tr + tr td { border-top: 1px solid #ddd }
th, .number, .whole { white-space: nowrap }
.number { text-align: right }
.small { font-size: .88rem; margin: .3rem 0 }
.differs, .failed { color: #a01010; font-weight: bold }
blockquote { margin: .5rem 0 .5rem 1.5rem }
@media print { body { max-width: none; margin: 0; padding: 0 } .wide { overflow: visible } }
`);

export const printedPage = (title: string, body: Printable): string =>
  html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>${title}</title>
<style>${STYLE}</style>
${body}</html>
`.text;
