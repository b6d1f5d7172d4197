import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { lock, tryLock } from "../../dist/storage/lock.js";
import { scratchFolder } from "../support/folder.js";

test("a lock has one holder at a time, and waiting for it can be given up", async () => {
  const path = join(scratchFolder(), "test.lock");
  const release = await lock(path);
  expect(await tryLock(path)).toBeUndefined();
  await expect(lock(path, AbortSignal.abort())).rejects.toThrow(/abort/);
  const next = lock(path);
  release();
  (await next)();
});

test("a holder that is killed loses its lock", async () => {
  const path = join(scratchFolder(), "test.lock");
  const script = `
    import { lock } from ${JSON.stringify(new URL("../../dist/storage/lock.js", import.meta.url))};
    process.stdin.on("end", await lock(${JSON.stringify(path)})).resume();
    console.log("held");`;
  const holder = spawn(process.execPath, [...process.execArgv, "--input-type=module", "-e", script]);
  onTestFinished(() => void holder.kill());
  await once(holder.stdout, "data");
  expect(await tryLock(path)).toBeUndefined();
  holder.kill("SIGKILL");
  (await lock(path))();
});
