// Chains of jobs under random kills, cuts and faults. Every run is held to one rule: its rows are those of an undisturbed
// run, or its exit code is not 0 and every difference is named. `npm run fuzz` runs it on further seeds.
import { cpSync, existsSync, mkdirSync, statSync, truncateSync } from "node:fs";
import { expect, test } from "vitest";
import { shell } from "../support/command.js";
import { scratchFolder } from "../support/folder.js";
import { times } from "../support/lists.js";
import { dice } from "../support/random-archive.js";
import { readTable } from "../support/stories.js";
import { world } from "./world.js";

const ROUNDS = 2;
const SEEDS = process.env.FUZZ_SEED ? [Number(process.env.FUZZ_SEED)] : times(4);

/** `input` is the table that a step reads, `keys` are the columns to compare, and `names` those that tell a row's page. */
function chainOf(seed, { sites, live }, { oneOf }) {
  const table = (name) => `${name}.${oneOf("csv", "jsonl", "csv.gz", "parquet")}`;
  const [listed, linked] = [table("listed"), table("linked")];
  const step = (args, input, output, keys, names = keys) => ({
    args: [...args, "-o", output],
    input,
    output,
    keys,
    names,
  });
  const scrape = (from, input, keys, flags = []) =>
    step(["scrape", from, "-f", "t=h1", "--keep-going", ...flags], input, table("scraped"), keys, ["url", "read_from"]);
  const links = (from, input) =>
    step(["links", from], input, linked, ["source", "target", "memento"], ["source", "read_from"]);
  const uniqueLinks = (from, input) => step(["links", from, "--unique"], input, linked, ["target"], ["source"]);
  const graph = step(["graph", linked, "--level", "page"], linked, "graph.csv", ["source", "target", "weight"], []);
  const crawl = ["crawl", live, "-d", "site", "-f", "t=h1", "--delay", "0"];
  return [
    () => [
      step(["mementos", ...sites], undefined, listed, ["url", "date"], ["url"]),
      oneOf(links, uniqueLinks)(listed, listed),
      scrape(linked, linked, ["url", "date", "t"], oneOf([], ["--changes"])),
    ],
    () => [links("files"), graph, scrape("files", undefined, ["url", "t"])],
    () => [oneOf(links, uniqueLinks)(live), scrape(linked, linked, ["url", "t"]), graph],
    () => [{ args: crawl, output: "site/extracted.csv", keys: ["url", "t"], names: ["url"], start: live }],
  ][seed % 4]();
}

const lineOf = (row, keys) => keys.map((key) => row[key] ?? "").join(" ");

/** The rows that one table has more often than the other. */
function differences(some, others, keys) {
  const surplus = (rows, rest) => {
    const left = rest.map((row) => lineOf(row, keys));
    return rows.filter(
      (row) => left.indexOf(lineOf(row, keys)) < 0 || !left.splice(left.indexOf(lineOf(row, keys)), 1),
    );
  };
  return [...surplus(some, others), ...surplus(others, some)];
}

test.each(SEEDS)("nothing partial passes for whole (seed %i)", { timeout: 600_000 }, async (seed) => {
  const random = dice(seed);
  const { below, chance, oneOf } = random;
  const web = await world(random);
  const chain = chainOf(seed, web, random);
  const study = shell(web.env);
  /** The rows with which each table's last run came to its end. */
  const endedWith = new Map();
  const log = [];
  const rowsOf = (sh, name) => readTable(sh.path(name)).catch(() => undefined);

  function putFiles(sh, keptOf = (length) => length) {
    mkdirSync(sh.path("files"), { recursive: true });
    for (const [name, bytes] of Object.entries(web.files))
      sh.write(`files/${name}`, bytes.subarray(0, keptOf(bytes.length)));
  }

  /** The step's rows in calm weather, from the same input table. */
  const known = new Map();
  async function undisturbed({ args, input, output }) {
    const key = `${output} ${input && study.read(input).toString("base64")}`;
    if (known.has(key)) return known.get(key);
    const apart = shell({ ...web.env, BACKTRAWL_CACHE: scratchFolder() });
    putFiles(apart);
    if (input) cpSync(study.path(input), apart.path(input));
    web.calm();
    await apart.run(args);
    return known.set(key, (await rowsOf(apart, output)) ?? []).get(key);
  }

  async function run({ args }, isStormy, how = { graph: ["--force"], crawl: [] }[args[0]] ?? ["--resume"]) {
    let left = chance(50) ? below(8) : Infinity;
    const running = study[isStormy && left < Infinity ? "start" : "run"]([...args, ...how]);
    if (isStormy) web.storm(() => left-- === 0 && running.child.kill(oneOf("SIGKILL", "SIGKILL", "SIGTERM", "SIGINT")));
    else web.calm();
    const { code, stderr } = await running;
    log.push(`${args.join(" ")} ${how} -> ${code}\n${stderr}`);
    return /has none in common/.test(stderr) ? run({ args }, isStormy, ["--force"]) : { code, stderr };
  }

  async function holdToRule(step, { code, stderr }) {
    const { input, output, keys, names, start } = step;
    const story = log.join("\n");
    const rows = await rowsOf(study, output);
    if (code === 0 || code === 3) endedWith.set(output, JSON.stringify(rows));
    // A table that a stopped run left may be whole only if it is as an earlier run ended it.
    const given = input && JSON.stringify(await rowsOf(study, input));
    if (input && stderr.includes(input)) return expect(code, story).not.toBe(0);
    if (![0, 3].includes(code)) return expect([null, 4, 130, 143], story).toContain(code);
    if (input) expect(given, story).toBe(endedWith.get(input));
    const expected = await undisturbed(step);
    if (code === 0)
      return expect(
        rows.map((row) => lineOf(row, keys)),
        story,
      ).toEqual(expected.map((row) => lineOf(row, keys)));
    const isNamed = (row) =>
      [...names.map((name) => row[name]), start && `${start}:`].some(
        (name) => name && name !== "live" && stderr.includes(name),
      );
    expect(
      differences(rows, expected, keys).filter((row) => !isNamed(row)),
      story,
    ).toEqual([]);
  }

  /** As a power cut does: the table and its journal lose their ends, each by itself. */
  function cutOff({ output, args }) {
    const paths = [output, `.backtrawl/${output}.journal`].map((name) => study.path(name));
    if (["graph", "crawl"].includes(args[0]) || !paths.every(existsSync)) return;
    const [data, notes] = paths;
    const lines = study
      .read(`.backtrawl/${output}.journal`)
      .toString()
      .split(/(?<=\n)/);
    if (lines.length < 3) return;
    truncateSync(notes, Buffer.byteLength(lines.slice(0, -1).join("")) - below(2) * below(20));
    truncateSync(data, below(statSync(data).size + 1));
    log.push(`cut ${output}`);
  }

  for (let round = 0; round <= ROUNDS; round++) {
    const isStormy = round < ROUNDS;
    // A cut between two records leaves a sound file, and none falls so near to a file's end.
    putFiles(study, (length) => (isStormy && chance(40) ? length - 30 - below(60) : length));
    for (const step of chain) {
      if (step.input && !existsSync(study.path(step.input))) break;
      const result = await run(step, isStormy);
      await holdToRule(step, result);
      if (!isStormy && !web.hasCutPages()) expect(result.code, log.join("\n")).toBe(0);
      if (isStormy && chance(25)) cutOff(step);
    }
  }
});
