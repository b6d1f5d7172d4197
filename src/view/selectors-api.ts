// What the selector builder asks of the server.
import { openPage } from "../jobs/browse/captures.js";
import type { ScrapeDraft } from "../jobs/browse/draft.js";
import { heldSampleOf, type SampledPages, sampleOfArchive, sampleOfFiles } from "../jobs/browse/sampled-pages.js";
import type { PageScope } from "../jobs/browse/source.js";
import { alternative, suggest } from "../jobs/browse/suggest/suggest.js";
import { tableRunOf } from "../jobs/browse/table-run.js";
import { trial, trialRows, valuesIn, wholePage } from "../jobs/browse/trial.js";
import type { Rows } from "../run/rows.js";
import { oneOf } from "../run/settings.js";
import { Unfinished } from "./background.js";
import { type AppRequest, refOf, required } from "./request.js";

function scopeIn(query: URLSearchParams): PageScope {
  const scope = oneOf("The scope", query.get("scope") ?? "all", ["exact", "prefix", "all"]);
  return { scope, url: scope === "all" ? "" : (query.get("pages") ?? query.get("url") ?? "") };
}

const eachIn = (query: URLSearchParams): string | undefined => query.get("each") || undefined;

const draftOf = (query: URLSearchParams): ScrapeDraft => ({
  ...scopeIn(query),
  fields: query.getAll("field"),
  optional: query.getAll("optional"),
  each: eachIn(query),
  keepGoing: query.has("keep-going"),
});

/** The sample of the pages in scope. An archive's are read once, which takes a while, and only the last scope's are held. */
async function sampleFor(request: AppRequest): Promise<SampledPages | Unfinished> {
  const { source, query, signal } = request;
  const scope = scopeIn(query);
  if (source.collections) return sampleOfFiles(source, scope, { signal });
  const held = heldSampleOf(source);
  const [earlier, key] = [held.key, `sample ${JSON.stringify(scope)}`];
  held.key = key;
  if (earlier !== key) await request.stopInBackground(earlier);
  return request.inBackground(key, (options) => sampleOfArchive(source, scope, options));
}

type Endpoint<Result> = (request: AppRequest) => Promise<Result | Unfinished>;

const onSample =
  <Result>(use: (sample: SampledPages, request: AppRequest) => Result | Promise<Result>): Endpoint<Result> =>
  async (request) => {
    const sample = await sampleFor(request);
    return sample instanceof Unfinished ? sample : use(sample, request);
  };

export const SELECTOR_ENDPOINTS = {
  sample: onSample(({ pages }) => pages.map(({ ref }) => ref)),
  trial: onSample((sample, { source, query, signal }) => trial(source, draftOf(query), sample, signal)),
  values: ({ source, query, signal }) => valuesIn(source, refOf(query), draftOf(query), signal),
  wholePage: ({ source, query, signal }) => wholePage(source, refOf(query), draftOf(query), signal),
  async matches({ source, query, signal }) {
    const selectors = { wanted: query.getAll("selector"), each: eachIn(query) };
    return source.selectors.run("matches", await openPage(source, refOf(query), { signal }), selectors, signal);
  },
  suggest({ source, query, signal }) {
    const [container, exact, anywhere] = ["container", "exact", "anywhere"].map((name) => query.has(name));
    const element = Number(required(query, "element"));
    const pick = { element, each: eachIn(query), container, exact, anywhere, besides: query.getAll("besides") };
    return suggest(source, refOf(query), pick, scopeIn(query), signal);
  },
  alternative({ source, query, signal }) {
    const field = { selectors: query.getAll("selector"), each: eachIn(query), container: query.has("container") };
    return alternative(source, field, refOf(query, "matched-"), refOf(query), scopeIn(query), signal);
  },
  table: ({ source }) => tableRunOf(source).status(),
} satisfies Record<string, (request: AppRequest) => unknown>;

export const SELECTOR_ACTIONS = {
  startTable: ({ source, query }) => tableRunOf(source).start(draftOf(query)),
  resumeTable: ({ source }) => tableRunOf(source).resume(),
  stopTable: ({ source }) => tableRunOf(source).stop(),
  readSampleAgain: ({ source, stopInBackground }) => stopInBackground(heldSampleOf(source).key),
} satisfies Record<string, (request: AppRequest) => unknown>;

export const SELECTOR_TABLES = {
  async preview(request: AppRequest): Promise<Rows<unknown>> {
    const { source, query, signal } = request;
    for (;;) {
      signal.throwIfAborted();
      const sample = await sampleFor(request);
      if (!(sample instanceof Unfinished)) return trialRows(source, draftOf(query), sample, signal);
    }
  },
};
