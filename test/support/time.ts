// Tests wait for what they need to have happened, and never for a time to pass.
import { setImmediate as turn } from "node:timers/promises";
import { vi } from "vitest";

export const until = (holds: () => unknown) => vi.waitUntil(holds, { interval: 5, timeout: 120_000 });

/** Lets all else in this process take so many steps. */
export async function turns(count: number) {
  for (let n = 0; n < count; n++) await turn();
}

/** From now to the test's end, time passes only by `vi.advanceTimers…`. */
export const stopClock = () => vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "Date", "performance"] });

/**
 * For a server whose client is in this process. `hold` keeps requests until `size` are under way, and then for long
 * enough that one too many would come. `most` is how many ever were.
 */
export function crowd(size: number) {
  let open = 0;
  const seen = {
    most: 0,
    async hold() {
      seen.most = Math.max(seen.most, ++open);
      await until(() => seen.most >= size);
      await turns(100);
      open--;
    },
  };
  return seen;
}
