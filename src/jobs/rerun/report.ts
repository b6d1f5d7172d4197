// The methods appendix: one HTML file that loads nothing, runs nothing and prints well.
import { basename, resolve } from "node:path";
import { namedLikeArchive } from "../../collection/files.js";
import { isEarlierProof, isOwnProof, MANIFEST, MAX_MANIFEST_BYTES } from "../../formats/manifest.js";
import { escaped } from "../../formats/markup.js";
import { size } from "../../formats/size.js";
import { openTable } from "../../formats/tables/read.js";
import { parseMementoAddress } from "../../model/archive.js";
import { isoDate } from "../../model/dates.js";
import { BacktrawlError } from "../../model/errors.js";
import { counted, figure } from "../../model/figures.js";
import { VERSION } from "../../model/settings.js";
import type { Stats } from "../../run/progress.js";
import { contentsOf, type FileDigest, readSmall, sha256Of } from "../evidence/contents.js";
import { filesText, stampLine } from "../evidence/messages.js";
import { withSecretsHidden } from "../study/secrets.js";
import type { Step } from "../study/step-file.js";
import { type Verification, type VerifyOptions, verify } from "../verify/verify.js";
import { commandOf } from "./command.js";
import type { ListingCoverage } from "./coverage.js";
import type { StepVerdict } from "./repeat.js";
import { plainFileIn, shortPath } from "./stage.js";
import type { Replayed } from "./step-process.js";

/** Markup that is safe as it is. Any other value is escaped where it is put in. */
class Markup {
  constructor(readonly text: string) {}
}

type Content = Markup | string | number | false | undefined | readonly Content[];

function textOf(content: Content): string {
  if (Array.isArray(content)) return content.map(textOf).join("");
  if (content instanceof Markup) return content.text;
  if (content === false || content === undefined) return "";
  // Direction marks could make a command read as another.
  return escaped(withSecretsHidden(String(content)).replace(/[\u202A-\u202E\u2066-\u2069]/g, "\uFFFD"));
}

const html = (parts: TemplateStringsArray, ...values: Content[]): Markup =>
  new Markup(parts.map((part, at) => part + textOf(values[at])).join(""));

const ROWS_SHOWN = 25;

/** The first rows, of `total`. A heading that begins with `#` is that of a column of numbers. */
function table(headings: string[], rows: Content[][], total = rows.length, most = ROWS_SHOWN): Content {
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

const list = (lines: string[]): Content =>
  lines.length > 0 && html`<ul>${lines.map((line) => html`<li>${line}</li>`)}</ul>\n`;
const day = (date: string): Markup => html`<span class="whole">${date.slice(0, 10)}</span>`;
const moment = (date: string): string => `${date.replace("T", " ").replace("Z", "")} UTC`;
const span = ([first, last]: [string, string]): Content =>
  first.slice(0, 10) === last.slice(0, 10) ? day(first) : [day(first), " to ", day(last)];
const fileCells = (name: Content, { bytes, sha256 }: FileDigest): Content[] => [
  name,
  size(bytes),
  html`<code class="digest">${sha256}</code>`,
];

interface SourceRows {
  rows: number;
  dates: [string, string] | undefined;
}

const MAX_SOURCES = 1000;

/** Where and when the pages behind the rows were captured, by the step's first table that says so. */
async function sourcesOf(
  study: string,
  { wrote, output }: Step,
  signal?: AbortSignal,
): Promise<Map<string, SourceRows>> {
  const sources = new Map<string, SourceRows>();
  const file = output ?? wrote.find(({ file }) => file.endsWith(".csv"))?.file;
  const path = file && plainFileIn(study, file);
  try {
    for await (const { cells } of path
      ? (await openTable(path, { name: path, knownColumns: ["read_from", "memento"] })).rows
      : []) {
      signal?.throwIfAborted();
      if (!("read_from" in cells || "memento" in cells)) break;
      const [place, date] = [cells.read_from ?? cells.memento, cells.date ?? cells.memento_date];
      if (!place || (cells.error && !date)) continue;
      const own = place === "live" ? "the live web" : (parseMementoAddress(place)?.archive ?? shortPath(place));
      const name = sources.has(own) || sources.size < MAX_SOURCES ? own : "others";
      const { rows = 0, dates } = sources.get(name) ?? {};
      const sorted = [...(dates ?? []), ...(date ? [date] : [])].sort();
      sources.set(name, { rows: rows + 1, dates: sorted[0] ? [sorted[0], sorted.at(-1) ?? ""] : undefined });
    }
  } catch (error) {
    // A chart or a graph is no table.
    if (!(error instanceof BacktrawlError)) throw error;
  }
  return sources;
}

function countsText({
  files,
  bytes = 0,
  records = 0,
  pages,
  fromArchive,
  rows = 0,
  failed,
  verdicts,
  skipped,
}: Stats): string {
  const named = (label: string, counts: Stats["skipped"]): string => {
    const parts = Object.entries(counts ?? {}).filter(([, count]) => count > 0);
    return parts.length > 0
      ? ` ${label}: ${parts.map(([name, count]) => `${name} (${figure(count)})`).join(", ")}.`
      : "";
  };
  const parts = [
    files && `${counted(files, "archive file")} (${size(bytes)}) with ${counted(records, "record")}`,
    pages && `${counted(pages, "page")}${fromArchive ? `, ${figure(fromArchive)} of them from an archive` : ""}`,
    counted(rows, "row"),
    failed ? counted(failed, "failure") : "no failures",
  ];
  return `${parts.filter(Boolean).join("; ")}.${named("Verdicts", verdicts)}${named("Left out", skipped)}`;
}

function coverageCells({ input, per, periods, covered, gaps, moreGaps, span: dates }: ListingCoverage): Content[] {
  const whole = (label: string): Markup => html`<span class="whole">${label}</span>`;
  const runs = gaps.map(([first, last], at) => [at > 0 && ", ", whole(first), first !== last && [" to ", whole(last)]]);
  const missing =
    covered === 0 ? "all" : gaps.length === 0 ? "none" : [runs, moreGaps > 0 && `, and ${figure(moreGaps)} more`];
  return [
    input,
    dates ? span(dates) : "none",
    periods > 0 && `${figure(covered)} of ${counted(periods, per)}`,
    missing,
  ];
}

function findings({ failures, progress, coverage: { first: coverage, listings, archives } }: Replayed): Content {
  const failed = failures.map(({ input, message }) => [input, message]);
  return [
    coverage.length > 0 && [
      html`<h4>Coverage</h4>\n`,
      archives.length > 0 && html`<p class="small">By the captures in ${archives.join(" and ")}.</p>\n`,
      table(["Input", "Captures", "Covered", "Gaps"], coverage.map(coverageCells), listings, coverage.length),
    ],
    failed.length > 0 && [html`<h4>Failures</h4>\n`, table(["Input", "Why it failed"], failed, progress.failed)],
  ];
}

const RESULTS = {
  same: "Repeated offline, with the same output.",
  differs: "Repeated offline, with another output.",
  failed: "It could not be repeated.",
};

async function stepSection(study: string, verdict: StepVerdict, signal?: AbortSignal): Promise<Markup> {
  const { number, step, result, lines, replayed } = verdict;
  const outcome = [html`<p class="${result}">${RESULTS[result]}</p>\n`, list(lines)];
  if (!step) return html`<section><h3>Step ${number}</h3>\n${outcome}</section>\n`;
  const { started_utc: started, finished_utc: finished, runs, environment, read, wrote } = step;
  const sources = [...(await sourcesOf(study, step, signal))].map(([name, { rows, dates }]) => [
    name,
    dates ? span(dates) : "undated",
    figure(rows),
  ]);
  const inputs = [...new Map(read.map((entry) => [entry.file ?? entry.sha256, entry])).values()];
  const inputCells = inputs.map((entry) =>
    fileCells(entry.file ?? [shortPath(entry.path), html` <em>(not in the study)</em>`], entry),
  );
  // A resumed run counted only its own share, and the rerun has counted all.
  const isWhole = result === "same" && replayed;
  const share = !isWhole && runs > 1 && " These are the counts of its last run.";
  return html`<section><h3>Step ${number}: ${step.output ?? step.dir}</h3>
<pre>backtrawl${commandOf(step)
    .split(" ")
    .map((word) => html` <span>${word}</span>`)}</pre>
<dl>
<dt>Run</dt><dd>${moment(started)}${finished ? finished !== started && ` to ${moment(finished)}` : ", unfinished"}${runs > 1 && `, in ${runs} runs`}, with ${step.software.replace("/", " ")}.</dd>
${environment && html`<dt>Settings</dt><dd>${Object.entries(environment).map(([name, value]) => html`<code>${name}=${shortPath(value)}</code> `)}</dd>`}
<dt>Counts</dt><dd>${countsText(isWhole ? replayed.progress : step.counts)}${share}</dd>
<dt>Rerun</dt><dd>${outcome}</dd>
</dl>
${sources.length > 0 && [html`<h4>Sources</h4>\n`, table(["Read from", "Captured", "#Rows"], sources)]}
${replayed && findings(replayed)}
${inputs.length > 0 && [html`<h4>Inputs</h4>\n`, table(["File", "#Size", "SHA-256"], inputCells)]}
${
  wrote.length > 0 && [
    html`<h4>Outputs</h4>\n`,
    table(
      ["File", "#Size", "SHA-256"],
      wrote.map((entry) => fileCells(entry.file, entry)),
    ),
  ]
}
</section>\n`;
}

function sealSection(
  { ok, sealed, files, bytes, problems, notes, stamps }: Verification,
  digest: string | undefined,
): Content {
  if (!sealed)
    return html`<p class="failed">The study is not sealed, so nothing shows that its files are those of the dates above.</p>\n`;
  const verdict = ok
    ? `The study verifies: ${filesText(files, bytes)}, each as it was sealed.`
    : `The study does not verify: ${counted(problems.length, "problem")}.`;
  const more = problems.length > ROWS_SHOWN ? [`And ${figure(problems.length - ROWS_SHOWN)} more.`] : [];
  return [
    html`<p class="${ok ? "same" : "failed"}">${verdict}</p>\n`,
    list([...problems.slice(0, ROWS_SHOWN), ...more, ...stamps.map(stampLine), ...notes]),
    digest &&
      html`<p>The SHA-256 of ${MANIFEST}, which lists every sealed file, is <code class="digest">${digest}</code>.</p>\n`,
  ];
}

/** The files that no rerun can vouch for. Kept pages, proofs and steps are not made by steps either. */
function unexplainedFiles(study: string, steps: Step[]): string[] {
  const known = new Set(
    steps.flatMap(({ read, wrote }) => [
      ...wrote.map(({ file }) => file),
      ...read.flatMap(({ file }) => (file?.startsWith("inputs/") ? file : [])),
    ]),
  );
  const isMachinery = (file: string): boolean =>
    isOwnProof(file) || isEarlierProof(file) || namedLikeArchive(file) || /^steps\/\d+\.json$/.test(file);
  return contentsOf(study).filter((file) => !known.has(file) && !isMachinery(file));
}

function citation(name: string, steps: Step[], seal: Verification, digest: string | undefined): Markup {
  const versions =
    [...new Set(steps.map(({ software }) => software.replace(/^backtrawl\//, "")))].join(", ") || VERSION;
  const stamp = seal.ok && seal.stamps.find(({ manifest, trusted }) => manifest === MANIFEST && trusted);
  const last = steps
    .map(({ finished_utc, started_utc }) => finished_utc ?? started_utc)
    .sort()
    .at(-1);
  const year = (stamp ? stamp.time : (last ?? isoDate(Date.now()))).slice(0, 4);
  return html`<p>Cite the study, with its authors and the place where it is deposited filled in:</p>
<blockquote>[Authors] (${year}). <i>${name}</i> [Data set]. [Repository and DOI].${digest && html` Manifest SHA-256 <code class="digest">${digest}</code>.`}${stamp && ` Time-stamped ${moment(stamp.time)} by ${stamp.authority}.`}</blockquote>
<p>Cite the software as:</p>
<blockquote>The backtrawl authors. <i>backtrawl</i> (version ${versions}) [Computer software].</blockquote>
<p>Cite a single page by the address in its row’s <code>read_from</code> or <code>memento</code>, with its <code>date</code>.</p>\n`;
}

const STYLE = new Markup(`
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

export async function reportPage(
  study: string,
  verdicts: StepVerdict[],
  { ca, signal }: VerifyOptions,
): Promise<string> {
  const name = basename(resolve(study));
  const steps = verdicts.flatMap(({ step }) => step ?? []);
  const seal = await verify(study, { ca, signal });
  const digest = seal.files > 0 ? sha256Of(readSmall(study, MANIFEST, MAX_MANIFEST_BYTES)) : undefined;
  const same = verdicts.filter(({ result }) => result === "same").length;
  const sections: Markup[] = [];
  for (const verdict of verdicts) sections.push(await stepSection(study, verdict, signal));
  const overview = verdicts.map(({ number, step, result }) => [
    number,
    step?.job,
    step?.output ?? step?.dir,
    html`<span class="${result}">${result}</span>`,
  ]);
  const others = unexplainedFiles(study, steps).map((file) => [file]);
  const needsFiles = steps.some(({ read }) => read.some(({ file }) => !file));
  const sealed = !seal.sealed ? "It is not sealed." : seal.ok ? "Its seal holds." : "Its seal does not verify.";
  return html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Methods appendix: ${name}</title>
<style>${STYLE}</style>
<h1>Methods appendix: ${name}</h1>
<p>The study has ${counted(verdicts.length, "step")}. On ${day(isoDate(Date.now()))}, backtrawl ${VERSION} repeated them from the pages that the study keeps, with no network.
<strong class="${same === verdicts.length ? "same" : "differs"}">${figure(same)} of ${figure(verdicts.length)} gave the same output.</strong> ${sealed}</p>
${table(["#Step", "Command", "Output", "Result"], overview, overview.length, overview.length)}
<p>To check it yourself, run this in the study’s folder:</p>
<pre>backtrawl verify . &amp;&amp; backtrawl rerun .</pre>
${needsFiles && html`<p>Some inputs are not in the study. Get them, and give their place with <code>--inputs</code>.</p>`}
<h2>Steps</h2>
${sections}
${others.length > 0 && [html`<h2>Other files</h2>\n<p>No step made these, so the rerun says nothing of how they came about.</p>\n`, table(["File"], others)]}
<h2>Seal</h2>
${sealSection(seal, digest)}
<h2>How to cite</h2>
${citation(name, steps, seal, digest)}</html>
`.text;
}
