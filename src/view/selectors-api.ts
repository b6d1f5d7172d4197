// The selector builder's requests.
import { openPage } from "../jobs/browse/captures.js";
import type { ScrapeDraft } from "../jobs/browse/draft.js";
import {
  heldSamplesOf,
  type SampledPages,
  sampleKey,
  sampleOfArchive,
  sampleOfFiles,
} from "../jobs/browse/sampled-pages.js";
import type { PageScope } from "../jobs/browse/source.js";
import { alternative, suggest } from "../jobs/browse/suggest/suggest.js";
import { tableRunOf } from "../jobs/browse/table-run.js";
import { trial, trialRows, valuesIn, wholePage } from "../jobs/browse/trial.js";
import { onAbort } from "../net/waiting.js";
import type { Rows } from "../run/rows.js";
import { oneOf } from "../run/settings.js";
import { after, finished, restartable, type Unfinished } from "./background.js";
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

/** The samples of an archive that stay in memory, for tabs with different scopes. */
const MOST_HELD = 4;

async function forgetSample({ source, stopInBackground }: AppRequest, key: string): Promise<void> {
  heldSamplesOf(source).delete(key);
  await stopInBackground(key);
}

/** The sample of the pages in scope. An archive's are read once, which takes a while. */
async function sampleFor(request: AppRequest): Promise<SampledPages | Unfinished> {
  const { source, query, signal } = request;
  const scope = scopeIn(query);
  if (source.collections) return sampleOfFiles(source, scope, { signal });
  for (const key of [...heldSamplesOf(source).keys()].slice(0, -MOST_HELD)) await forgetSample(request, key);
  return request.inBackground(
    sampleKey(scope),
    restartable((options) => sampleOfArchive(source, scope, options)),
  );
}

export const SELECTOR_ENDPOINTS = {
  /** The app waits for this only while it shows the scope, so the listing of a half-typed scope soon ends. */
  async sample(request) {
    const stopListening = onAbort(request.signal, () => void forgetSample(request, sampleKey(scopeIn(request.query))));
    return after(sampleFor(request).finally(stopListening), ({ pages }) => pages.map(({ ref }) => ref));
  },
  trial: (request) =>
    after(sampleFor(request), (sample) => trial(request.source, draftOf(request.query), sample, request.signal)),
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
  readSampleAgain: (request) => forgetSample(request, sampleKey(scopeIn(request.query))),
} satisfies Record<string, (request: AppRequest) => unknown>;

export const SELECTOR_TABLES = {
  async preview(request: AppRequest): Promise<Rows<unknown>> {
    const { source, query, signal } = request;
    return trialRows(source, draftOf(query), await finished(request, sampleFor), signal);
  },
};
