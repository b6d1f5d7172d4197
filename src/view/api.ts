import type { BrowsedSite } from "../jobs/browse/archive-source.js";
import type { Browsing } from "../jobs/browse/browse.js";
import { captureText, flawOf, history, openPage } from "../jobs/browse/captures.js";
import type { LinkGraph } from "../jobs/browse/link-graph.js";
import { captureCounts, type OpenCollections, overview, periodFor } from "../jobs/browse/open-collections.js";
import type { SealVerdict } from "../jobs/browse/seal.js";
import { search, searchRows } from "../jobs/browse/search.js";
import type { CaptureRef, CaptureSource } from "../jobs/browse/source.js";
import { type ScrapeDraft, scopeOf, trial, trialRows, valuesIn } from "../jobs/browse/trial.js";
import type { PlatformRow } from "../jobs/platforms/platforms.js";
import { UsageError } from "../model/errors.js";
import { mayBePage } from "../read/page.js";
import type { Rows } from "../run/rows.js";
import type { Background, Unfinished } from "./background.js";

/** A request from the app, with what the server has for answering it. */
export interface AppRequest extends Omit<Background, "close"> {
  /** The secret path under which the app lies, with no closing slash. */
  base: string;
  browsing: Browsing;
  /** Where the captures of this request come from. */
  source: CaptureSource;
  /** The source's files. On an archive, reading this throws an error that says what is needed. */
  readonly collections: OpenCollections;
  query: URLSearchParams;
  /** Fires when the browser no longer waits. */
  signal: AbortSignal;
  /** More certificates to trust for a seal. */
  ca: string[];
}

function required(query: URLSearchParams, name: string): string {
  const value = query.get(name);
  if (!value) throw new UsageError(`This address lacks its "${name}".`);
  return value;
}

export const refOf = (query: URLSearchParams): CaptureRef => ({
  url: required(query, "url"),
  at: required(query, "at"),
  nth: Number(query.get("nth")) || undefined,
});

/** The site and dates that the user chose in the app, which every later address carries along. */
export function siteIn(query: URLSearchParams): BrowsedSite | undefined {
  const [site, from, to] = ["site", "site-from", "site-to"].map((name) => query.get(name) || undefined);
  return site === undefined ? undefined : { site, from, to };
}

const draftOf = (query: URLSearchParams): ScrapeDraft => ({
  fields: query.getAll("field"),
  optional: query.getAll("optional"),
  each: query.get("each") || undefined,
  scope: scopeOf(query.get("scope") ?? "all"),
  url: query.get("url") ?? "",
});

// The seal, the graph and the platforms need every byte of the collections. They are worked out in the background,
// and their jobs load only when they are first requested.

/** How many records or pages could not be read or are flawed, so that the counts may lack their links. */
type FailureCount = { failed: number };

function sealedFolder({ collections, query }: AppRequest): string {
  const source = collections.sources[Number(required(query, "source"))];
  if (!source?.isFolder) throw new UsageError("Only a folder that was opened can be verified.");
  return source.path;
}

async function seal(request: AppRequest): Promise<SealVerdict | Unfinished> {
  const folder = sealedFolder(request);
  const { folderState, sealVerdict } = await import("../jobs/browse/seal.js");
  return request.inBackground(
    `seal ${folder}`,
    (options) => sealVerdict(folder, { ...options, ca: request.ca }),
    async ({ state }) => state !== (await folderState(folder)),
  );
}

async function graph({
  collections,
  query,
  inBackground,
}: AppRequest): Promise<(LinkGraph & FailureCount) | Unfinished> {
  const { linkGraph } = await import("../jobs/browse/link-graph.js");
  const by = periodFor(collections, query.get("by"));
  return inBackground(`graph ${by}`, async (options) => {
    let failed = 0;
    return { ...(await linkGraph(collections, { ...options, by, onFailure: () => failed++ })), failed };
  });
}

async function graphRows({ collections, query, signal }: AppRequest): Promise<Rows<unknown>> {
  const job = await import("../jobs/graph/graph.js");
  // The screen that offers the download says how many failed.
  return job.graph(collections.files, { by: periodFor(collections, query.get("by")), signal, onFailure() {} });
}

function platforms({
  collections,
  query,
  inBackground,
}: AppRequest): Promise<{ rows: PlatformRow[]; svg: string } | Unfinished> {
  const by = periodFor(collections, query.get("by"));
  return inBackground(`platforms ${by}`, async (options) => {
    const job = await import("../jobs/platforms/platforms.js");
    const { platformsSvg } = await import("../formats/charts/platforms-svg.js");
    const rows: PlatformRow[] = [];
    for await (const row of job.platforms(collections.files, { ...options, by, onFailure() {} })) rows.push(row);
    return { rows, svg: platformsSvg(rows) };
  });
}

async function platformRows({ collections, query, signal }: AppRequest): Promise<Rows<unknown>> {
  const job = await import("../jobs/platforms/platforms.js");
  return job.platforms(collections.files, { by: periodFor(collections, query.get("by")), signal, onFailure() {} });
}

async function all<Row>(rows: AsyncIterable<Row>): Promise<Row[]> {
  const collected: Row[] = [];
  for await (const row of rows) collected.push(row);
  return collected;
}

/** What is served as JSON at `/api/NAME`. Each is a job's result, and the app's types are inferred from them. */
export const ENDPOINTS = {
  overview: ({ collections }) => overview(collections),
  search: ({ collections, query, signal }) =>
    search(collections, Object.fromEntries(query), Number(query.get("skip")), signal),
  history: async ({ source, query }) =>
    (await all(history(source, required(query, "url")))).map((row) => ({
      ...row,
      mayBePage: mayBePage(row.mime ?? undefined),
    })),
  flaw: ({ source, query, signal }) => flawOf(source, refOf(query), { signal }),
  text: ({ source, query, signal }) => captureText(source, refOf(query), { signal }),
  async suggest({ source, query, signal }) {
    const element = Number(required(query, "element"));
    const pick = { element, each: query.get("each") ?? undefined, container: query.has("container") };
    return source.selectors.run("suggest", await openPage(source, refOf(query), { signal }), pick, signal);
  },
  async matches({ source, query, signal }) {
    const selectors = { wanted: query.getAll("selector"), each: query.get("each") ?? undefined };
    return source.selectors.run("matches", await openPage(source, refOf(query), { signal }), selectors, signal);
  },
  trial: ({ source, query, signal }) => trial(source, draftOf(query), signal),
  values: ({ source, query, signal }) => valuesIn(source, refOf(query), draftOf(query), signal),
  seal,
  graph,
  platforms,
} satisfies Record<string, (request: AppRequest) => unknown>;

export type ApiResponses = {
  [Name in keyof typeof ENDPOINTS]: Exclude<Awaited<ReturnType<(typeof ENDPOINTS)[Name]>>, Unfinished>;
};

/** What starts or stops work, by a POST to `/actions/NAME`. */
export const ACTIONS = {
  checkSealAgain: (request) => request.stopInBackground(`seal ${sealedFolder(request)}`),
} satisfies Record<string, (request: AppRequest) => unknown>;

export type ActionResponses = { [Name in keyof typeof ACTIONS]: Awaited<ReturnType<(typeof ACTIONS)[Name]>> };

/** What the app offers for download, at `/tables/NAME.csv`. */
export const TABLES = {
  captures: ({ collections, query }) => captureCounts(collections, required(query, "by")),
  urls: ({ collections, query }) => searchRows(collections, Object.fromEntries(query)),
  history: ({ source, query }) => history(source, required(query, "url")),
  graph: graphRows,
  platforms: platformRows,
  preview: ({ source, query, signal }) => trialRows(source, draftOf(query), signal),
} satisfies Record<string, (request: AppRequest) => Rows<unknown> | Promise<Rows<unknown>>>;

export type TableName = keyof typeof TABLES;
