// What a thread of the pool does for the selector builder.

import { utf8Page } from "../../formats/html/encoding.js";
import { addressResolver } from "../../formats/html/links/find.js";
import { onwardAddress, onwardPageOf } from "../../formats/html/onward.js";
import { parsePage } from "../../formats/html/tree.js";
import type { CaptureHead } from "../../model/capture.js";
import { type PageRows, unparsable } from "../../run/page-work.js";
import type { ThreadHandler } from "../../run/thread.js";
import type { ScrapePlan } from "../scrape/plan.js";
import { pageWork } from "../scrape/work.js";
import { counterpartIn, fieldTraits } from "./suggest/counterpart.js";
import { matchedElements, SearchedPage } from "./suggest/searched-page.js";
import { fitsIn, shortlists } from "./suggest/shortlist.js";

type SentPage = CaptureHead & { bytes: Uint8Array };

/** With `mayLeadOn`, a page that only sends its reader on gives no rows of its own. */
async function scrape(
  { bytes, ...head }: SentPage,
  { plan, mayLeadOn }: { plan: ScrapePlan; mayLeadOn: boolean },
): Promise<PageRows | undefined> {
  if (mayLeadOn && onwardAddress(Buffer.from(bytes), onwardPageOf(head))) return undefined;
  const work = await pageWork(plan);
  try {
    return await work(head, Buffer.from(bytes));
  } catch (error) {
    throw unparsable(error);
  }
}

const onTree =
  <Details, Result>(task: (page: SearchedPage, details: Details) => Promise<Result>) =>
  async ({ url, bytes, headers: { "content-type": contentType } }: SentPage, details: Details): Promise<Result> => {
    const body = Buffer.from(bytes);
    const resolve = addressResolver(body, { url, contentType });
    const page = new SearchedPage(parsePage(utf8Page(body, contentType)), url, resolve);
    return task(page, details).finally(() => page.release());
  };

const TASKS = {
  scrape,
  shortlists: onTree(shortlists),
  fits: onTree(fitsIn),
  matches: onTree(matchedElements),
  traits: onTree(fieldTraits),
  counterpart: onTree(counterpartIn),
};

export type SelectorTasks = typeof TASKS;

export interface SelectorCall {
  name: keyof SelectorTasks;
  page: SentPage;
  details: unknown;
}

export const openThread =
  (): ThreadHandler<SelectorCall, unknown> =>
  async ({ name, page, details }) =>
    TASKS[name](page, details as never);
