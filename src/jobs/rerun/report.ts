// What the methods appendix says of a study.

import { hash } from "node:crypto";
import { basename, resolve } from "node:path";
import { namedLikeArchive } from "../../collection/files.js";
import { isEarlierProof, isOwnProof, MANIFEST, MAX_MANIFEST_BYTES } from "../../formats/manifest.js";
import { size } from "../../formats/size.js";
import { openTable } from "../../formats/tables/read.js";
import { parseMementoAddress } from "../../model/archive.js";
import { isoDate } from "../../model/dates.js";
import { counted, figure } from "../../model/figures.js";
import { VERSION } from "../../model/settings.js";
import type { Stats } from "../../run/progress.js";
import type { FileDigest } from "../../storage/digest.js";
import { jobNamed } from "../entry.js";
import { contentsOf, readSmall } from "../evidence/contents.js";
import { filesText, stampLine } from "../evidence/messages.js";
import type { Step } from "../study/step-file.js";
import { type Verification, type VerifyOptions, verify } from "../verify/verify.js";
import { commandOf } from "./command.js";
import type { ListingCoverage } from "./coverage.js";
import { html, list, type Printable, printedPage, ROWS_SHOWN, type SafeHtml, table } from "./printed-page.js";
import type { StepVerdict } from "./repeat.js";
import { plainFileIn, shortPath } from "./stage.js";
import type { StagedRun } from "./step-process.js";

const day = (date: string): SafeHtml => html`<span class="whole">${date.slice(0, 10)}</span>`;
const moment = (date: string): string => `${date.replace("T", " ").replace("Z", "")} UTC`;
const span = ([first, last]: [string, string]): Printable =>
  first.slice(0, 10) === last.slice(0, 10) ? day(first) : [day(first), " to ", day(last)];
const fileCells = (name: Printable, { bytes, sha256 }: FileDigest): Printable[] => [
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
  if (!path) return sources;
  try {
    const { rows: tableRows } = await openTable(path, { name: path, knownColumns: ["read_from", "memento"] });
    for await (const { cells } of tableRows) {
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
  } catch {
    // A chart or a graph is no table, and the verdict has named a table that is damaged.
    signal?.throwIfAborted();
  }
  return sources;
}

function countsText(counts: Stats, read = "page"): string {
  const { files, bytes = 0, records = 0, pages, fromArchive, rows = 0, failed, verdicts, skipped } = counts;
  const named = (label: string, byName: Stats["skipped"]): string => {
    const parts = Object.entries(byName ?? {}).filter(([, count]) => count > 0);
    return parts.length > 0
      ? ` ${label}: ${parts.map(([name, count]) => `${name} (${figure(count)})`).join(", ")}.`
      : "";
  };
  const parts = [
    files && `${counted(files, "archive file")} (${size(bytes)}) with ${counted(records, "record")}`,
    pages && `${counted(pages, read)}${fromArchive ? `, ${figure(fromArchive)} of them from an archive` : ""}`,
    counted(rows, "row"),
    failed ? counted(failed, "failure") : "no failures",
  ];
  return `${parts.filter(Boolean).join("; ")}.${named("Verdicts", verdicts)}${named("Left out", skipped)}`;
}

function coverageCells({ input, per, periods, covered, gaps, moreGaps, span: dates }: ListingCoverage): Printable[] {
  const whole = (label: string): SafeHtml => html`<span class="whole">${label}</span>`;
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

function findings({ failures, progress, coverage: { first: coverage, listings, archives } }: StagedRun): Printable {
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

async function stepSection(study: string, verdict: StepVerdict, signal?: AbortSignal): Promise<SafeHtml> {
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
<dt>Counts</dt><dd>${countsText(isWhole ? replayed.progress : step.counts, jobNamed(step.job)?.reads)}${share}</dd>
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
): Printable {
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

function citation(name: string, steps: Step[], seal: Verification, digest: string | undefined): SafeHtml {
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

export async function reportPage(
  study: string,
  verdicts: StepVerdict[],
  { ca, signal }: VerifyOptions,
): Promise<string> {
  const name = basename(resolve(study));
  const steps = verdicts.flatMap(({ step }) => step ?? []);
  const seal = await verify(study, { ca, signal });
  const digest = seal.files > 0 ? hash("sha256", readSmall(study, MANIFEST, MAX_MANIFEST_BYTES)) : undefined;
  const same = verdicts.filter(({ result }) => result === "same").length;
  const sections: SafeHtml[] = [];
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
  const body = html`<h1>Methods appendix: ${name}</h1>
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
${citation(name, steps, seal, digest)}`;
  return printedPage(`Methods appendix: ${name}`, body);
}
