// Preloaded to stand for a page that crashes the parser: the process dies as a field gives the word, and with
// POISON_KILLS=worker the worker that started it dies too, as when a whole job's memory runs out.
const { trim } = String.prototype;

String.prototype.trim = function () {
  if (String(this) === "poison") {
    if (process.env.POISON_KILLS === "worker" && process.env.BACKTRAWL_WORKER) process.kill(process.ppid, "SIGKILL");
    process.kill(process.pid, "SIGKILL");
  }
  return trim.call(this);
};
