import { Worker } from "node:worker_threads";
import { LimitError } from "../../model/errors.js";
import { type PageOrder, type Reading, unparsable } from "./page-reading.js";
import type { CrawlPlan } from "./plan.js";

const LONGEST_PARSE = 60_000;

export interface Parsers {
  read(order: PageOrder): Promise<Reading>;
  close(): Promise<void>;
}

interface Task {
  order: PageOrder;
  resolve(reading: Reading): void;
  reject(error: unknown): void;
}

/** One thread and the pages that wait for it. A page that hangs or ends the thread fails, and the rest get a new one. */
function parserLine(plan: CrawlPlan, longestParse: number): Parsers & { tasks: Task[] } {
  const tasks: Task[] = [];
  let worker: Worker | undefined;
  let ready = false;
  let timer: NodeJS.Timeout | undefined;

  function watch(): void {
    clearTimeout(timer);
    if (!ready || tasks.length === 0) return;
    const limit = `Parsing the page took longer than the limit of ${longestParse / 1000} s.`;
    timer = setTimeout(() => lose(new LimitError(limit)), longestParse);
  }

  function stop(): Promise<unknown> | undefined {
    clearTimeout(timer);
    const old = worker?.removeAllListeners().on("error", () => {});
    [worker, ready] = [undefined, false];
    return old?.terminate();
  }

  function lose(error: unknown): void {
    // A thread that can't start is no page's fault.
    if (ready) tasks.shift()?.resolve({ error: unparsable(error) });
    else for (const task of tasks.splice(0)) task.reject(error);
    stop();
    for (const { order } of tasks) started().postMessage(order);
  }

  function started(): Worker {
    // The flags of a program run with `node -e` would keep a worker from loading its file.
    worker ??= new Worker(new URL("./parser-thread.js", import.meta.url), { workerData: plan, execArgv: [] })
      .on("error", lose)
      .on("message", (answer: Reading | "ready") => {
        if (answer === "ready") ready = true;
        else tasks.shift()?.resolve(answer);
        watch();
      });
    return worker;
  }

  return {
    tasks,
    read: (order) =>
      new Promise((resolve, reject) => {
        if (tasks.push({ order, resolve, reject }) === 1) watch();
        started().postMessage(order);
      }),
    close: async () => void (await stop()),
  };
}

/** Parses pages in other threads, which start as they are needed. */
export function openParsers(plan: CrawlPlan, threads: number, longestParse: number = LONGEST_PARSE): Parsers {
  const lines = Array.from({ length: threads }, () => parserLine(plan, longestParse));
  return {
    read: (order) =>
      lines.reduce((idlest, line) => (line.tasks.length < idlest.tasks.length ? line : idlest)).read(order),
    close: async () => void (await Promise.all(lines.map((line) => line.close()))),
  };
}
