// Preloaded to kill a worker at the worst moment: its child has been told what to load, and has not begun to listen.
const { writeFileSync } = require("node:fs");

if (process.env.BACKTRAWL_WORKER && require("node:worker_threads").isMainThread) {
  const pause = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
  process.on("exit", () => writeFileSync("child.ended", ""));
  pause(500);
  process.kill(process.ppid, "SIGKILL");
  writeFileSync("child.pid", String(process.pid));
  pause(200);
  // Its stderr went with the worker, so whatever it says is an error, which BullMQ would try to send there for ever.
  setTimeout(() => process.stderr.write("A warning.\n"), 1000);
}
