import { createHash } from "node:crypto";
import { cpSync, mkdirSync, readdirSync, readFileSync, realpathSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { rerun } from "../../dist/index.js";
import { scratchFolder } from "./folder.js";
import { all } from "./lists.js";
import { warcGz } from "./warc.js";
import { wayback } from "./wayback.js";

export const HOME = "http://news.example/";

const FRONT = '<h1>Front</h1><a href="/one">x</a><a href="/lost">x</a><a href="https://twitter.com/news">x</a>';
const CAPTURES = [
  { url: HOME, timestamp: "20201001000000", body: FRONT },
  { url: HOME, timestamp: "20201201000000", body: FRONT },
  { url: `${HOME}one`, timestamp: "20201002000000", body: "<h1>One</h1><p>climate" },
];

/** A WARC file of two pages that link to each other. */
export const harvest = (name = "a") =>
  warcGz([
    {
      url: `http://${name}.example/`,
      body: `<h1>${name}</h1><a href="/two">x</a><a href="http://b.example/two">x</a>`,
    },
    { url: `http://${name}.example/two`, body: `<h1>${name} two</h1><a href="/">x</a>` },
  ]);

export function write(path, content) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
}

export const textOf = (path) => readFileSync(path, "utf8");
export const stepAt = (number, study = "study") => JSON.parse(textOf(`${study}/steps/00${number}.json`));

export function editStep(number, change, study = "study") {
  const step = stepAt(number, study);
  write(`${study}/steps/00${number}.json`, JSON.stringify({ ...step, ...change(step) }));
}

/** Every entry under a folder, with a file's digest and the time of any change. */
export const snapshot = (folder) =>
  readdirSync(folder, { recursive: true, encoding: "utf8" })
    .sort()
    .map((name) => {
      const path = join(folder, name);
      const stats = statSync(path);
      return [name, stats.ctimeMs, stats.isFile() && createHash("sha1").update(readFileSync(path)).digest("hex")];
    });

/** Works in a new folder until the test ends, with an archive as the default one. `kept` are a step's usual options. */
export async function desk(options = {}) {
  const archive = await wayback(CAPTURES, options);
  const [folder, before] = [realpathSync(scratchFolder()), process.cwd()];
  process.chdir(folder);
  Object.assign(process.env, archive.env);
  onTestFinished(() => process.chdir(before));
  const notices = [];
  const quiet = { threads: 1, onFailure() {}, onNotice: (text) => notices.push(text) };
  return { folder, archive, notices, quiet, kept: { ...quiet, collection: "study" } };
}

/** Moves the study to another machine: nothing else is left, not even its working state or the default archive. */
export function handOver(study = "study") {
  const copy = join(scratchFolder(), "a copy");
  cpSync(study, copy, { recursive: true, filter: (path) => !path.endsWith(".backtrawl") });
  for (const name of readdirSync(".")) rmSync(name, { recursive: true });
  delete process.env.BACKTRAWL_ARCHIVE;
  return copy;
}

/** Each step's result, with what was said of it if that isn't `same`. */
export async function verdicts(study = "study", options = {}) {
  const said = new Map();
  const onFailure = ({ input, error }) => said.set(input, error.message);
  const rows = await all(rerun(study, { threads: 1, onFailure, ...options }));
  return rows.map(({ step, result }) => (result === "same" ? result : `${result}: ${said.get(`Step ${step}`)}`));
}

export const allSame = (count) => Array(count).fill("same");
