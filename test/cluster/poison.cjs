// Preloaded to stand for a page that crashes the parser: the process dies as it reads the word, and with
// POISON_KILLS=worker the worker that started it dies too, as when a whole job's memory runs out.
const { startsWith, charCodeAt } = String.prototype;

String.prototype.charCodeAt = function (at) {
  if (at === 0 && startsWith.call(this, "<h1>poison</h1>")) {
    if (process.env.POISON_KILLS === "worker" && process.env.BACKTRAWL_WORKER) process.kill(process.ppid, "SIGKILL");
    process.kill(process.pid, "SIGKILL");
  }
  return charCodeAt.call(this, at);
};
