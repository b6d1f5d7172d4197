// `npm run demo`: from a site and a date range to a table, offline, on the made-up sample collection.
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const folder = here("../demo");
const node = (...args) => execFileSync(process.execPath, args, { cwd: folder, stdio: "inherit" });

function step(purpose, command) {
  console.log(`\n# ${purpose}\n$ backtrawl ${command}\n`);
  node(here("../dist/cli/main.js"), ...command.split(" "));
}

mkdirSync(folder, { recursive: true });
node(here("sample.js"), "sample");
console.log("The Example Gazette is made up. Its captures are in demo/sample, and nothing here goes online.");

const site = "gazette.example --archive sample --from 2020-09 --to 2020-12";
step("When was the front page captured?", `calendar ${site}`);
step("Which stories did it link to?", `links ${site} --same-site --unique --match /2020/ -o links.csv --force`);
step(
  "Read each story. The byline moved in November, so it has two selectors.",
  "scrape links.csv -f title=h1 -f desk=.byline -f desk=address -o stories.jsonl --force",
);

const stories = readFileSync(join(folder, "stories.jsonl"), "utf8").trim().split("\n").map(JSON.parse);
console.table(
  stories.filter((_, index) => index % 5 === 0),
  ["date", "title", "desk"],
);
console.log(`That is every fifth of the ${stories.length} rows in demo/stories.jsonl.`);
