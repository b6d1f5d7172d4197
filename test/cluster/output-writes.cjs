// Preloaded to watch a process write into its places in an output. It lists each write in the file `writes.WATCH_AS`,
// before it is made. WRITES says what befalls the second: `stall` until there is a file `wake`, `crash` once, or `fill` the disk.
const { appendFileSync, existsSync, promises, writeFileSync } = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");
const { setTimeout: sleep } = require("node:timers/promises");

const { WATCH_AS, WRITES } = process.env;
const { open } = promises;
let count = 0;

promises.open = async (path, ...more) => {
  const file = await open(path, ...more);
  if (!String(path).endsWith(".private")) return file;
  const write = file.write.bind(file);
  file.write = async (bytes, offset, length, position) => {
    appendFileSync(`writes.${WATCH_AS}`, `${position} ${position + length}\n`);
    const fault = ++count >= 2 && WRITES;
    if (fault === "fill") throw Object.assign(new Error("ENOSPC: no space left"), { code: "ENOSPC", syscall: "write" });
    if (fault === "crash" && !existsSync("crashed")) {
      writeFileSync("crashed", "");
      process.kill(process.pid, "SIGKILL");
    }
    if (fault === "stall") writeFileSync("stalled", "");
    while (fault === "stall" && !existsSync("wake")) await sleep(10);
    const result = await write(bytes, offset, length, position);
    if (fault === "stall") writeFileSync("woke", "");
    return result;
  };
  return file;
};
syncBuiltinESMExports();
