import { captureCounts, overview } from "../jobs/browse/open-collections.js";
import type { SealVerdict } from "../jobs/browse/seal.js";
import { collectionsOf } from "../jobs/browse/source.js";
import { UsageError } from "../model/errors.js";
import type { Rows } from "../run/rows.js";
import type { Unfinished } from "./background.js";
import { LINK_ACTIONS, LINK_ENDPOINTS, LINK_TABLES } from "./links-api.js";
import { PAGE_ENDPOINTS, PAGE_TABLES } from "./pages-api.js";
import { type AppRequest, required } from "./request.js";
import { SELECTOR_ACTIONS, SELECTOR_ENDPOINTS, SELECTOR_TABLES } from "./selectors-api.js";
import { TEXT_ACTIONS, TEXT_ENDPOINTS, TEXT_TABLES } from "./text-api.js";

function sealedFolder({ source, query }: AppRequest): string {
  const input = collectionsOf(source).sources[Number(required(query, "source"))];
  if (!input?.isFolder) throw new UsageError("Only a folder that was opened can be verified.");
  return input.path;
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

/** What is served as JSON at `/api/NAME`. Each is a job's result, and the app's types are inferred from them. */
export const ENDPOINTS = {
  overview: ({ source }) => overview(collectionsOf(source)),
  ...PAGE_ENDPOINTS,
  seal,
  ...SELECTOR_ENDPOINTS,
  ...LINK_ENDPOINTS,
  ...TEXT_ENDPOINTS,
} satisfies Record<string, (request: AppRequest) => unknown>;

export type ApiResponses = {
  [Name in keyof typeof ENDPOINTS]: Exclude<Awaited<ReturnType<(typeof ENDPOINTS)[Name]>>, Unfinished>;
};

/** What starts or stops work, by a POST to `/actions/NAME`. */
export const ACTIONS = {
  checkSealAgain: (request) => request.stopInBackground(`seal ${sealedFolder(request)}`),
  ...SELECTOR_ACTIONS,
  ...LINK_ACTIONS,
  ...TEXT_ACTIONS,
} satisfies Record<string, (request: AppRequest) => unknown>;

export type ActionResponses = { [Name in keyof typeof ACTIONS]: Awaited<ReturnType<(typeof ACTIONS)[Name]>> };

/** What the app offers for download, at `/tables/NAME.csv`. */
export const TABLES = {
  captures: ({ source, query }) => captureCounts(collectionsOf(source), required(query, "by")),
  ...PAGE_TABLES,
  ...LINK_TABLES,
  ...TEXT_TABLES,
  ...SELECTOR_TABLES,
} satisfies Record<string, (request: AppRequest) => Rows<unknown> | Promise<Rows<unknown>>>;

export type TableName = keyof typeof TABLES;
