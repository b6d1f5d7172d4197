import { beforeEach, onTestFinished, vi } from "vitest";
import { rememberEnv } from "./environment.js";
import { scratchFolder } from "./folder.js";

// The machine's own settings must not steer a test, and no test may touch the user's cache.
for (const name of Object.keys(process.env)) {
  if (/^(BACKTRAWL_|IA_S3_|MORIE_|(HTTPS?|NO|ALL)_PROXY$)/i.test(name)) delete process.env[name];
}

// Test files share their processes, so each test leaves its process as it found it.
beforeEach(() => {
  const restoreEnv = rememberEnv();
  onTestFinished(() => {
    vi.useRealTimers().restoreAllMocks().unstubAllEnvs();
    restoreEnv();
  });
  process.env.BACKTRAWL_CACHE = scratchFolder();
});
