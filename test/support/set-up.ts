import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeEach, expect, inject, onTestFinished, vi } from "vitest";
import { GUARDED, rememberEnv, TZ } from "./environment.js";
import { scratchFolder } from "./folder.js";

// The machine's own settings must not steer a test, and no test may touch the user's cache.
for (const name of Object.keys(process.env)) {
  if (/^(BACKTRAWL_|IA_S3_|MORIE_|(HTTPS?|NO|ALL)_PROXY$)/i.test(name)) delete process.env[name];
}
const cacheBetweenTests = mkdtempSync(join(tmpdir(), "backtrawl-test-"));
process.env.BACKTRAWL_CACHE = cacheBetweenTests;
afterAll(() => rmSync(cacheBetweenTests, { recursive: true, force: true, maxRetries: 3 }));

// backtrawl starts its threads, and the processes of a rerun, without this process's flags.
const { NODE_OPTIONS = "" } = process.env;
if (!NODE_OPTIONS.includes(GUARDED)) process.env.NODE_OPTIONS = `${NODE_OPTIONS} ${GUARDED}`.trim();

// A thread keeps the zone that it began in, and a command may take over a thread of any earlier test.
if (inject("sharesProcess")) process.env.TZ = TZ;

/** A process never dates a WARC before its last one, so one from a clock that was put forward misdates later tests'. */
async function expectNoWarcFromTheFuture() {
  const { newWarcName, wasBegunBy } = await import("../../dist/collection/layout.js");
  expect(wasBegunBy(newWarcName(), Date.now() + 100), "no WARC was begun while the clock was ahead").toBe(true);
}

// Test files share their processes, so each test leaves its process as it found it.
beforeEach(() => {
  const restoreEnv = rememberEnv();
  onTestFinished(async () => {
    const hadFakeClock = vi.isFakeTimers();
    vi.useRealTimers().restoreAllMocks().unstubAllEnvs();
    restoreEnv();
    if (hadFakeClock) await expectNoWarcFromTheFuture();
  });
  process.env.BACKTRAWL_CACHE = scratchFolder();
});
