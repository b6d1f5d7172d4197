import { condition } from "../../net/waiting.js";
import type { Stats } from "../../run/progress.js";
import { countWaiting, isSettled, lastId, nextWaiting, seenAs, type Waiting } from "./frontier.js";
import { checkServer, looksLikeOutage, SUSPECT_FAILURES } from "./outage.js";
import type { Outcome } from "./outcome.js";
import { connectionsOf, threadsOf } from "./plan.js";
import type { Rules } from "./rules.js";
import { settler } from "./settle.js";
import type { SiteJob } from "./site-job.js";
import type { SiteState } from "./site-state.js";
import type { Tools } from "./tools.js";
import { openTrails, type Trail } from "./trails.js";

/** How far fetching may run ahead of a slow page. */
const AHEAD = { pages: 2000, bytes: 16 * 1024 * 1024 };
const WAITING_PER_THREAD = 8;
/** The collection has every page at once, so a kill costs only the parsing since the last save. */
const SAVE_EVERY = 1000;

interface Turn {
  from: Waiting;
  trail?: Trail;
  bytes: number;
  /** The server was seen to work after this turn had ended. */
  cleared?: boolean;
}

function outcomeOf({ trail }: Turn): Outcome | undefined {
  const visit = trail?.at(-1)?.visit;
  return visit?.kind === "page" ? visit.outcome : undefined;
}

function bytesOf(trail: Trail): number {
  const visit = trail.at(-1)?.visit;
  const { links = "", extracted = "", fingerprint } = (visit?.kind === "page" && visit.reading) || {};
  return links.length + extracted.length + (fingerprint?.shingles.byteLength ?? 0);
}

/**
 * Crawls breadth first until the frontier is empty. Many pages are under way at once, but they are settled in the
 * frontier's order, so that depths are the shortest and timing changes no table. `stop` aborts `tools.signal`.
 */
export async function walk(
  job: SiteJob,
  tools: Tools,
  stop: () => void,
  state: SiteState,
  rules: Rules,
): Promise<void> {
  const trails = openTrails(job, tools, rules, (key) => isSettled(seenAs(state, key)));
  const settle = settler(job, state, rules);
  const width = connectionsOf(job.pace) + threadsOf(job.pace) * WAITING_PER_THREAD;
  const startSources = new Map(job.starts.map(({ url, linkedFrom }) => [url, linkedFrom]));
  const turns: Turn[] = [];
  const running = new Set<Promise<void>>();
  const changed = condition();
  let fault: { error: unknown } | undefined;
  let [after, heldBytes, savedAt] = [0, 0, performance.now()];
  const done = state.one<{ count: number }>("SELECT count(*) AS count FROM pages")?.count ?? 0;
  let room = (job.plan.maxPages ?? Infinity) - done;
  let expected = 0;

  /** `found` is by how many the waiting URLs have grown. */
  function tell(stats: Stats, found: number): void {
    const left = Math.min(expected + found, room);
    tools.onStats?.(stats, left + (stats.inputs ?? 0) - expected);
    expected = left;
  }

  /** A turn gives at most one page, so none is fetched past `--max-pages`. */
  function beginTurns(): void {
    while (running.size < width && turns.length < Math.min(room, AHEAD.pages) && heldBytes < AHEAD.bytes) {
      const from = nextWaiting(state, after);
      if (!from) return;
      after = from.id;
      const turn: Turn = { from, bytes: 0 };
      const work: Promise<void> = trails
        .from({ key: from.key, url: from.url }, from.linkedFrom ?? startSources.get(from.url))
        .then((trail) => {
          Object.assign(turn, { trail, bytes: bytesOf(trail) });
          heldBytes += turn.bytes;
        })
        .catch((error: unknown) => {
          fault ??= { error };
        })
        .finally(() => {
          running.delete(work);
          changed.notify();
        });
      running.add(work);
      turns.push(turn);
    }
  }

  /** False, with the fault set, when the server is down. The failures stay unwritten then. */
  async function isSingleFailure(next: Turn[]): Promise<boolean> {
    const failures = next.flatMap((turn) => outcomeOf(turn) ?? []).filter(({ passing }) => passing);
    if (!looksLikeOutage(failures)) return true;
    await checkServer(job, tools, failures).catch((error: unknown) => {
      fault ??= { error };
    });
    for (const turn of next) turn.cleared = true;
    return !fault;
  }

  function settleFirst(): void {
    const { from, trail = [], bytes } = turns.shift() as Turn;
    const before = lastId(state);
    const stats = settle(from, trail);
    trails.forget(trail);
    heldBytes -= bytes;
    room -= stats.pages ?? 0;
    tell(stats, countWaiting(state, before) - 1);
    if (performance.now() - savedAt < SAVE_EVERY) return;
    state.save();
    savedAt = performance.now();
  }

  try {
    tell({}, countWaiting(state));
    for (beginTurns(); turns.length > 0 && !fault && !tools.signal.aborted; beginTurns()) {
      const first = turns[0] as Turn;
      // A failure that may pass waits for the pages after it, which show whether it is the first of an outage.
      const doubtful = outcomeOf(first)?.passing && first.from.linkedFrom !== null && !first.cleared;
      const needed = turns.slice(0, doubtful ? width + SUSPECT_FAILURES : 1);
      if (needed.some(({ trail }) => !trail)) await changed.wait();
      else if (!doubtful || (await isSingleFailure(needed))) settleFirst();
    }
    if (turns.length === 0) state.run("UPDATE urls SET fate = 'pages' WHERE fate IS NULL");
    state.save();
  } catch (error) {
    fault ??= { error };
  }
  const { aborted, reason } = tools.signal;
  const ending = aborted ? { error: reason } : fault;
  stop();
  await Promise.all(running);
  if (ending) throw ending.error;
}
