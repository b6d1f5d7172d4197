import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

const guard = fileURLToPath(new URL("test/support/guard.cjs", import.meta.url));
const shared = {
  setupFiles: ["test/support/set-up.ts"],
  execArgv: ["--require", guard],
  // The built package starts threads from its own files, so Node loads it, untransformed.
  server: { deps: { external: [/\/dist\//] } },
  testTimeout: 120_000,
  hookTimeout: 120_000,
};

export default defineConfig({
  test: {
    maxWorkers: 3,
    projects: [
      {
        test: {
          ...shared,
          name: "unit",
          include: ["test/**/*.test.ts"],
          exclude: ["**/*.{alone,service,package}.test.ts"],
          // Starting processes would take most of the time, so files share them, and so do the commands that they run.
          isolate: false,
          // With more room for young objects, these processes collect less often.
          execArgv: [...shared.execArgv, "--min-semi-space-size=32", "--max-semi-space-size=64"],
          provide: { sharesProcess: !process.env.COMMANDS_APART },
        },
      },
      // These replace a part of Node before backtrawl loads, and so need a fresh process.
      { test: { ...shared, name: "alone", include: ["test/**/*.alone.test.ts"] } },
      { test: { ...shared, name: "services", include: ["test/**/*.service.test.ts"] } },
      { test: { ...shared, name: "package", include: ["test/**/*.package.test.ts"], testTimeout: 900_000 } },
    ],
  },
});
