// Runs the manual's code blocks, in a folder that `backtrawl sample` wrote, and holds what a page shows to what they give.
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { parse } from "csv-parse/sync";
import { GUARD } from "../support/command.js";
import { scratchFolder } from "../support/folder.js";

const { PYTHON = "python3", PYTHON_WITH_ARROW = PYTHON } = process.env;
/** The checkout, or a copy that scripts/check-install.sh has installed. */
export const PACKAGE = resolve(process.env.INSTALLED_PACKAGE ?? ".");

/** The blocks that are marked `run`. A `console` block's last command ends with the code that `exit=` names, or 0. */
export const runBlocks = (text) =>
  [...text.matchAll(/^```(sh|console|js|r|python) run(?: exit=(\d+))?\n(.*?)^```/gms)].map(
    ([, language, exit = "0", code]) => ({ language, exit, code }),
  );

function interpreterOf({ language, code }) {
  if (language === "python") return `"${code.includes("pyarrow") ? PYTHON_WITH_ARROW : PYTHON}"`;
  return { js: "node", r: "Rscript" }[language];
}

/** A `console` block's commands, each with the lines that stand under it. */
const commandsOf = (code) =>
  [...code.matchAll(/^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)/gm)].map(([, command, shown]) => ({
    command,
    shown: shown.split("\n").filter((line) => line.trim()),
  }));

/** A block of R or Python goes on from the one before it, as in a console. */
function programsOf(blocks) {
  const programs = [];
  for (const block of blocks) {
    const [last, interpreter] = [programs.at(-1), interpreterOf(block)];
    if (block.language === "console") {
      const commands = commandsOf(block.code);
      if (commands.length === 0) throw new Error(`This block has no line that starts with "$ ":\n${block.code}`);
      programs.push(...commands.map((each) => ({ ...each, exit: each === commands.at(-1) ? block.exit : 0 })));
    } else if (interpreter && block.language !== "js" && last?.interpreter === interpreter) last.code += block.code;
    else programs.push({ interpreter, code: block.code });
  }
  return programs;
}

function shellLines({ interpreter, code, command, exit }, file) {
  if (command) {
    const check = `test $code = ${exit} || { cat "${file}.out" >&2; echo "Exit code $code, not ${exit}." >&2; exit 1; }`;
    return `code=0; { ${command}\n} >"${file}.out" 2>&1 || code=$?\n${check}\n`;
  }
  if (!interpreter) return code;
  const program = interpreter === "node" ? `${file}.mjs` : file;
  writeFileSync(program, code);
  return `${interpreter} "${program}"\n`;
}

/** In what a page shows, `…` stands for any text. */
function isShownAs(shown, actual) {
  const pieces = shown.trim().split("…");
  const pattern = pieces.map((piece) => piece.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join(".*");
  return new RegExp(`^${pattern}$`, "s").test(actual.trim());
}

function linesNotPrinted({ command, shown = [] }, file) {
  if (!existsSync(`${file}.out`)) return [];
  const printed = readFileSync(`${file}.out`, "utf8");
  const missing = shown.filter((line) => !printed.split("\n").some((actual) => isShownAs(line, actual)));
  return missing.map((line) => `$ ${command}\ndoesn't print: ${line}\nIt prints:\n${printed.slice(0, 2000)}`);
}

/** `problems` holds the lines of `console` blocks that their commands didn't print. */
export function runExamples(blocks, folder = scratchFolder()) {
  const bin = join(folder, "node_modules/.bin");
  mkdirSync(bin, { recursive: true });
  symlinkSync(PACKAGE, join(folder, "node_modules/backtrawl"));
  writeFileSync(join(bin, "backtrawl"), `#!/bin/sh\nexec node "${PACKAGE}/dist/cli/main.js" "$@"\n`, { mode: 0o755 });
  const programs = programsOf(blocks);
  const fileOf = (index) => join(folder, `.example-${index}`);
  const steps = programs.map((program, index) => shellLines(program, fileOf(index)));
  const script = `backtrawl sample .new >/dev/null; mv .new/* .; rmdir .new\n${steps.join("")}`;
  const env = {
    ...process.env,
    LC_ALL: "C.UTF-8",
    PATH: `${bin}:${process.env.PATH}`,
    NODE_OPTIONS: `--require "${GUARD}"`,
  };
  const options = { cwd: folder, env, encoding: "utf8", maxBuffer: 1e8 };
  const result = spawnSync("bash", ["-e", "-o", "pipefail", "-c", script], options);
  return { ...result, problems: programs.flatMap((program, index) => linesNotPrinted(program, fileOf(index))) };
}

const cellsOf = (line) =>
  line
    .split(/(?<!\\)\|/)
    .slice(1, -1)
    .map((cell) => cell.replaceAll("\\|", "|").replaceAll("`", "").trim());

/** The rows of a page's tables under `<!-- rows of FILE.csv -->` that the file doesn't hold. Columns may be left out. */
export function rowsNotWritten(text, folder) {
  return [...text.matchAll(/^<!-- rows of (\S+) -->\n+((?:\|.*\n)*)/gm)].flatMap(([, file, table]) => {
    const written = parse(readFileSync(join(folder, file)), { columns: true });
    const [header, , ...rows] = table.trim().split("\n").map(cellsOf);
    if (rows.length === 0) return [`No table follows the mark for ${file}.`];
    const isWritten = (cells) =>
      written.some((row) => header.every((name, at) => name in row && isShownAs(cells[at], row[name])));
    return rows.filter((cells) => !isWritten(cells)).map((cells) => `${file} has no row ${cells.join(" | ")}`);
  });
}
