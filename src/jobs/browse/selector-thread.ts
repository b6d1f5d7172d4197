// The entry of a thread that runs selectors on one page at a time.

import { on } from "node:events";
import { type MessagePort, parentPort } from "node:worker_threads";
import { decodePage } from "../../formats/html/encoding.js";
import { type Document, parsePage } from "../../formats/html/tree.js";
import type { Capture } from "../../model/capture.js";
import { plainError } from "../../model/failures.js";
import { type PageRows, rowsOfPage } from "../../run/engines/page-work.js";
import type { ScrapePlan } from "../scrape/plan.js";
import { pageWork } from "../scrape/work.js";
import { matchedElements, suggest } from "./suggest.js";

/** A capture as plain data. */
export type SentPage = Pick<Capture, "url" | "date" | "status" | "headers" | "readFrom"> & { bytes: Uint8Array };

const treeOf = ({ bytes, headers }: SentPage): Document => parsePage(decodePage(bytes, headers["content-type"]));

async function scrape({ bytes, ...head }: SentPage, plan: ScrapePlan): Promise<PageRows> {
  async function* body(): AsyncGenerator<Uint8Array> {
    yield bytes;
  }
  return rowsOfPage(await pageWork(plan), { ...head, body }, Buffer.from(bytes));
}

const TASKS = {
  scrape,
  suggest: (page: SentPage, pick: Parameters<typeof suggest>[1]) => suggest(treeOf(page), pick),
  matches: (page: SentPage, wanted: Parameters<typeof matchedElements>[1]) => matchedElements(treeOf(page), wanted),
};

export type Tasks = typeof TASKS;

const port = parentPort as MessagePort;
for await (const [{ name, page, details }] of on(port, "message")) {
  try {
    port.postMessage({ value: await TASKS[name as keyof Tasks](page, details) });
  } catch (error) {
    port.postMessage({ error: plainError(error as Error) });
  }
}
