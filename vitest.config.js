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
        test: { ...shared, name: "unit", isolate: false, include: ["test/**/*.test.ts"], exclude: ["**/*.{service,package}.test.ts"] },
      },
      { test: { ...shared, name: "services", include: ["test/**/*.service.test.ts"] } },
      { test: { ...shared, name: "package", include: ["test/**/*.package.test.ts"], testTimeout: 900_000 } },
    ],
  },
});
