import { agentFor } from "./agents.js";
import { type Ask, type NetOptions, type Policy, urlOf } from "./fetcher.js";
import type { Pacer } from "./pacer.js";

const NOTABLE_WAIT = 2000;

/** Tells `onNotice` of a wait that is long enough to be noticed. */
export function announce(onNotice: NetOptions["onNotice"], reason: string, ms: number): void {
  if (ms >= NOTABLE_WAIT) onNotice?.(`${reason} Waiting ${Math.round(ms / 1000)} s.`);
}

/** Waits for the request's turn in one of its host's lanes, and says so if the host is paused. */
export async function takeTurn(
  ask: Ask,
  pacer: Pacer,
  lane: string,
  perMinute: number,
  options: NetOptions,
): Promise<void> {
  const { host } = urlOf(ask);
  // Loading the HTTP client takes longer than a turn, which would bunch the first requests.
  await agentFor(ask.publicOnly);
  const onPause = (ms: number): void => announce(options.onNotice, `${host} asked for a pause.`, ms);
  return pacer.turn(`${host} ${lane}`, perMinute, ask.signal, onPause);
}

/** Lets each request go only in its turn. */
export function pacing(pacer: Pacer, lane: string, perMinute: () => Promise<number>, options: NetOptions): Policy {
  return (next) => async (ask) => {
    await takeTurn(ask, pacer, lane, await perMinute(), options);
    return next(ask);
  };
}
