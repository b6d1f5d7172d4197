import { captureText, history } from "../jobs/browse/captures.js";
import { captureCounts, overview } from "../jobs/browse/overview.js";
import { search, searchRows } from "../jobs/browse/search.js";
import { matchedElements, suggest } from "../jobs/browse/suggest.js";
import { trial, trialRows, valuesIn } from "../jobs/browse/trial.js";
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
  history: ({ holdings, query }) => all(history(holdings, required(query, "url"))),
  text: ({ holdings, query }) => captureText(holdings, refOf(query)),
  suggest: ({ holdings, query }) =>
    suggest(holdings, {
      ...refOf(query),
      element: Number(required(query, "element")),
      each: query.get("each") ?? undefined,
      container: query.has("container"),
    }),
  matches: ({ holdings, query }) =>
    matchedElements(holdings, refOf(query), query.getAll("selector"), query.get("each") ?? undefined),
  trial: ({ holdings, query, signal }) => trial(holdings, draftOf(query), signal),
  values: ({ holdings, query }) => valuesIn(holdings, refOf(query), draftOf(query)),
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
