#!/usr/bin/env node
// All that the command does to its process: signals, V8's flags and the exit.
import { type Host, INTERRUPTED } from "./host.js";
import { runCommand } from "./program.js";

const { stdout, stderr } = process;
const stop = new AbortController();
let stopCode = INTERRUPTED;

for (const [signal, code] of Object.entries({ SIGINT: INTERRUPTED, SIGTERM: 143 })) {
  process.on(signal, () => {
    if (stop.signal.aborted) process.exit(code);
    stopCode = code;
    stop.abort();
  });
}
// A closed pipe is reported to the callback of the write, so the error event may be ignored.
for (const stream of [stdout, stderr]) stream.on("error", () => {});

const host: Host = {
  stdout,
  stderr,
  signal: stop.signal,
  async tune(tuning) {
    // Node compiles its own modules anew once a flag of V8 has changed, so those that a run needs are loaded first.
    await import("../run/rows.js");
    (await import("../run/tuning.js")).tune(tuning);
  },
  onCrash(report) {
    process.on("uncaughtException", (error) => {
      report(error);
      process.exit(1);
    });
  },
};

const code = await runCommand(process.argv.slice(2), host);
// A pipe takes output in its own time, and stdin or a socket may still be open.
await Promise.all([stdout, stderr].map((stream) => new Promise((resolve) => stream.write("", resolve))));
process.exit(code === INTERRUPTED ? stopCode : code);
