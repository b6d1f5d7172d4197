import { captureText, history, openPage } from "../jobs/browse/captures.js";
import { captureCounts, overview } from "../jobs/browse/overview.js";
import { search, searchRows } from "../jobs/browse/search.js";
import { trial, trialRows, valuesIn } from "../jobs/browse/trial.js";
import { mayBePage } from "../read/page.js";
import type { Rows } from "../run/rows.js";
import type { Unfinished } from "./background.js";
import { type Asked, draftOf, refOf, required } from "./request.js";
import { graph, graphRows, platformRows, platforms, seal } from "./slow-answers.js";

async function all<Row>(rows: AsyncIterable<Row>): Promise<Row[]> {
  const gathered: Row[] = [];
  for await (const row of rows) gathered.push(row);
  return gathered;
}

/** What the app can ask, at `/api/NAME`. Each is a job's result, and the app's types follow from them. */
export const ANSWERS = {
  overview: ({ holdings }) => overview(holdings),
  search: ({ holdings, query, signal }) =>
    search(holdings, Object.fromEntries(query), Number(query.get("skip")), signal),
  history: async ({ holdings, query }) =>
    (await all(history(holdings, required(query, "url")))).map((row) => ({ ...row, mayBePage: mayBePage(row.mime) })),
  text: ({ holdings, query }) => captureText(holdings, refOf(query)),
  async suggest({ holdings, query, signal }) {
    const element = Number(required(query, "element"));
    const pick = { element, each: query.get("each") ?? undefined, container: query.has("container") };
    return holdings.selectors.run("suggest", await openPage(holdings, refOf(query)), pick, signal);
  },
  async matches({ holdings, query, signal }) {
    const selectors = { wanted: query.getAll("selector"), each: query.get("each") ?? undefined };
    return holdings.selectors.run("matches", await openPage(holdings, refOf(query)), selectors, signal);
  },
  trial: ({ holdings, query, signal }) => trial(holdings, draftOf(query), signal),
  values: ({ holdings, query, signal }) => valuesIn(holdings, refOf(query), draftOf(query), signal),
  seal,
  graph,
  platforms,
} satisfies Record<string, (asked: Asked) => unknown>;

export type Answers = {
  [Name in keyof typeof ANSWERS]: Exclude<Awaited<ReturnType<(typeof ANSWERS)[Name]>>, Unfinished>;
};

/** What the app offers for download, at `/tables/NAME.csv`. */
export const TABLES = {
  captures: ({ holdings, query }) => captureCounts(holdings, required(query, "by")),
  urls: ({ holdings, query }) => searchRows(holdings, Object.fromEntries(query)),
  history: ({ holdings, query }) => history(holdings, required(query, "url")),
  graph: graphRows,
  platforms: platformRows,
  preview: ({ holdings, query, signal }) => trialRows(holdings, draftOf(query), signal),
} satisfies Record<string, (asked: Asked) => Rows<unknown> | Promise<Rows<unknown>>>;

export type TableName = keyof typeof TABLES;
