// What a thread of the pool does for the selector builder.

import { decodePage } from "../../formats/html/encoding.js";
import { type Document, parsePage } from "../../formats/html/tree.js";
import type { CaptureHead } from "../../model/capture.js";
import { type PageRows, unparsable } from "../../run/page-work.js";
import type { ThreadHandler } from "../../run/pool.js";
import type { ScrapePlan } from "../scrape/plan.js";
import { pageWork } from "../scrape/work.js";
import { matchedElements, suggest } from "./suggest.js";

type SentPage = CaptureHead & { bytes: Uint8Array };

const treeOf = ({ bytes, headers }: SentPage): Document => parsePage(decodePage(bytes, headers["content-type"]));

async function scrape({ bytes, ...head }: SentPage, plan: ScrapePlan): Promise<PageRows> {
  const work = await pageWork(plan);
  try {
    return await work(head, Buffer.from(bytes));
  } catch (error) {
    throw unparsable(error);
  }
}

const TASKS = {
  scrape,
  suggest: (page: SentPage, pick: Parameters<typeof suggest>[1]) => suggest(treeOf(page), pick),
  matches: (page: SentPage, wanted: Parameters<typeof matchedElements>[1]) => matchedElements(treeOf(page), wanted),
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
