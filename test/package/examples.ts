// Runs the manual's code blocks, in a folder with the sample collection and the command on PATH.
import { spawnSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { BIN, GUARD } from "../support/command.js";
import { scratchFolder } from "../support/folder.js";

const { PYTHON = "python3", PYTHON_WITH_ARROW = PYTHON } = process.env;

/** The blocks that are marked `run`. */
export const runBlocks = (text) =>
  [...text.matchAll(/^```(sh|js|r|python) run\n(.*?)^```/gms)].map(([, language, code]) => ({ language, code }));

function interpreterOf({ language, code }) {
  if (language === "python") return `"${code.includes("pyarrow") ? PYTHON_WITH_ARROW : PYTHON}"`;
  return { js: "node", r: "Rscript" }[language];
}

/** A block of R or Python goes on from the one before it, as in a console. */
function programsOf(blocks) {
  const programs = [];
  for (const block of blocks) {
    const [last, interpreter] = [programs.at(-1), interpreterOf(block)];
    if (last && block.language !== "js" && last.interpreter === interpreter) last.code += block.code;
    else programs.push({ interpreter, code: block.code });
  }
  return programs;
}

export function runExamples(blocks, folder = scratchFolder()) {
  const bin = join(folder, "node_modules/.bin");
  mkdirSync(bin, { recursive: true });
  writeFileSync(join(bin, "backtrawl"), `#!/bin/sh\nexec node "${BIN}" "$@"\n`, { mode: 0o755 });
  const steps = programsOf(blocks).map(({ interpreter, code }, index) => {
    if (!interpreter) return code;
    const file = `example-${index}${interpreter === "node" ? ".mjs" : ""}`;
    writeFileSync(join(folder, file), code);
    return `${interpreter} ${file}\n`;
  });
  const script = `ln -s "$BACKTRAWL_SOURCE" node_modules/backtrawl\nnode "$BACKTRAWL_SOURCE/examples/sample.js" sample\n${steps.join("")}`;
  const env = {
    ...process.env,
    LC_ALL: "C.UTF-8",
    PATH: `${bin}:${process.env.PATH}`,
    BACKTRAWL_SOURCE: resolve("."),
    NODE_OPTIONS: `--require "${GUARD}"`,
  };
  return spawnSync("bash", ["-e", "-o", "pipefail", "-c", script], {
    cwd: folder,
    env,
    encoding: "utf8",
    maxBuffer: 1e8,
  });
}
