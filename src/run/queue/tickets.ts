import { existsSync } from "node:fs";
import { Queue, QueueEvents } from "bullmq";
import type { Redis } from "ioredis";
import { sleep } from "../../net/waiting.js";
import { type JobOutcome, resultPath, type Ticket } from "./job-files.js";
import { deleteIdleQueue, inTime, QUEUE } from "./redis.js";

/** How a job ended. `crashed`: BullMQ has given up on it. `lost`: Redis has forgotten it. */
export type JobEnding = JobOutcome | { state: "crashed"; reason: string } | { state: "lost" };

/** The coordinator's side of BullMQ. */
interface Tickets {
  /** Adds the job, unless it is there already, and gives its ending. */
  hand(ticket: Ticket, urgent: boolean, onMessage?: (message: unknown) => void): Promise<JobEnding>;
  /** Takes jobs off the queue, unless a worker has begun them. */
  withdraw(ids: string[]): Promise<void>;
  /** Ends the jobs whose ending was missed, or that a restart of Redis has wiped. */
  reconcile(): Promise<void>;
  /** Waits a little for these jobs to end, and removes the queue's keys if no run has jobs in it. */
  close(ids: string[]): Promise<void>;
}

/** A job leaves no key behind, so neither does a coordinator that is never resumed. */
const JOB = { attempts: 3, removeOnComplete: true, removeOnFail: true, stackTraceLimit: 0 };
const CLOSING = 3000;

export async function openTickets(redis: Redis): Promise<Tickets> {
  const shared = { connection: redis, prefix: QUEUE.prefix };
  const [seconds, microseconds] = await redis.time();
  const now = Number(seconds) * 1000 + Math.floor(Number(microseconds) / 1000);
  const queue = new Queue<Ticket>(QUEUE.name, { ...shared, skipMetasUpdate: true });
  const events = new QueueEvents(QUEUE.name, { ...shared, lastEventId: `${now - 1}-0` });
  // The connection tells of its own breaks.
  queue.on("error", () => {});
  events.on("error", () => {});

  type OpenTicket = {
    ticket: Ticket;
    added: boolean;
    end(ending: JobEnding): void;
    onMessage?: (message: unknown) => void;
  };
  const open = new Map<string, OpenTicket>();
  function end(id: string, ending: JobEnding): void {
    open.get(id)?.end(ending);
    open.delete(id);
  }
  events.on("completed", ({ jobId, returnvalue }) => end(jobId, returnvalue as unknown as JobOutcome));
  events.on("failed", ({ jobId, failedReason }) => end(jobId, { state: "crashed", reason: failedReason }));
  events.on("progress", ({ jobId, data }) => open.get(jobId)?.onMessage?.((data as { message: unknown }).message));

  async function withdraw(ids: string[]): Promise<void> {
    for (const id of ids) open.delete(id);
    await Promise.all(ids.map((id) => queue.remove(id)));
  }

  let missing = new Set<OpenTicket>();
  return {
    hand: (ticket, urgent, onMessage) =>
      new Promise((resolve, reject) => {
        const entry: OpenTicket = { ticket, added: false, end: resolve, onMessage };
        open.set(ticket.id, entry);
        queue.add("job", ticket, { ...JOB, jobId: ticket.id, lifo: urgent }).then(() => {
          entry.added = true;
        }, reject);
      }),
    withdraw,
    async reconcile() {
      const entries = [...open.values()].filter(({ added }) => added);
      const known = await Promise.all(entries.map(({ ticket }) => redis.exists(queue.toKey(ticket.id))));
      // The first time that a job is missed, word of its ending may still be on the way.
      const before = missing;
      missing = new Set(entries.filter((entry, at) => !known[at] && open.get(entry.ticket.id) === entry));
      for (const entry of missing) {
        if (before.has(entry)) end(entry.ticket.id, { state: existsSync(resultPath(entry.ticket)) ? "done" : "lost" });
      }
    },
    async close(ids) {
      const deadline = performance.now() + CLOSING;
      async function tidy(): Promise<void> {
        await withdraw(ids);
        const keys = ids.map((id) => queue.toKey(id));
        while (keys.length > 0 && performance.now() < deadline && (await redis.exists(keys))) await sleep(50);
        await deleteIdleQueue(redis);
      }
      if (redis.status === "ready") await inTime(tidy(), CLOSING);
      await inTime(Promise.all([events.close(), queue.close()]), 500);
    },
  };
}
