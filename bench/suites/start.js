// How long the command takes to start, beside Node alone, and how long a program's first and later calls take.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { BIN, guarded, measure, race } from "../measure.js";

const LATER_CALLS = 100;

function program(folder, calls) {
  const source = `const { scrape } = await import(${JSON.stringify(new URL("../../dist/index.js", import.meta.url))});
    for (let n = 0; n < ${calls}; n++) {
      const rows = [];
      for await (const row of scrape("page.html", { fields: { title: "h1" } })) rows.push(row.title);
      if (rows.join() !== "Title") throw new Error("Wrong rows: " + rows);
    }`;
  return measure([process.execPath, "--input-type=module", "-e", source], { cwd: folder, env: guarded(folder) });
}

export default async function (folder) {
  const { node, help } = await race(
    { node: () => measure([process.execPath, "-e", "0"]), help: () => measure([process.execPath, BIN, "--help"]) },
    21,
  );
  writeFileSync(join(folder, "page.html"), "<!doctype html><h1>Title</h1>");
  const { one, many } = await race({ one: () => program(folder, 1), many: () => program(folder, 1 + LATER_CALLS) }, 3);
  return [
    { what: "node -e 0", value: node.seconds * 1000, unit: "ms" },
    { what: "backtrawl --help", value: help.seconds * 1000, unit: "ms", most: Math.round(node.seconds * 2000 + 50) },
    { what: "a program that scrapes one saved page", value: one.seconds * 1000, unit: "ms" },
    { what: "each further call", value: ((many.seconds - one.seconds) * 1000) / LATER_CALLS, unit: "ms" },
  ];
}
