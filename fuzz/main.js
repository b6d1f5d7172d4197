// Runs every other file in this folder on one seed after another. A target throws when it finds a fault.
import { randomInt } from "node:crypto";
import { readdirSync } from "node:fs";
import { parseArgs } from "node:util";

const USAGE = "Usage: npm run fuzz -- [--seconds 60] [--seed N] [TARGET…]. Run `npm run build` first.";
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { seconds: { type: "string", default: "60" }, seed: { type: "string", default: `${randomInt(2 ** 30)}` } },
});
const [seconds, firstSeed] = [Number(values.seconds), Number(values.seed)];
const known = readdirSync(new URL(".", import.meta.url))
  .filter((file) => file.endsWith(".js") && file !== "main.js")
  .map((file) => file.slice(0, -3));
const names = positionals.length ? positionals : known;
if (!(seconds >= 0) || !Number.isInteger(firstSeed) || names.some((name) => !known.includes(name))) {
  console.error(`${USAGE} Targets: ${known.join(", ")}.`);
  process.exit(2);
}

for (const name of names) {
  const { default: target } = await import(`./${name}.js`);
  const deadline = performance.now() + (seconds * 1000) / names.length;
  let seed = firstSeed;
  try {
    do await target(seed++);
    while (performance.now() < deadline);
    console.log(`${name}: ${seed - firstSeed} cases from seed ${firstSeed}, nothing found`);
  } catch (error) {
    console.error(error);
    console.error(`${name}: found a fault. Repeat it with: npm run fuzz -- --seconds 0 --seed ${seed - 1} ${name}`);
    process.exitCode = 1;
  }
}
