// A step as a command line. It is made from the step's options, so it can't say anything but what is run.
import { posix } from "node:path";
import { quoted } from "../../formats/shell.js";
import { jobNamed } from "../entry.js";
import { readingOptionsOf, storedOptionsOf } from "../study/options.js";
import { IN_STUDY, type Step } from "../study/step-file.js";
import { shortPath } from "./stage.js";

const INPUTS_SHOWN = 20;

/** The path from the study's folder, if it leads to something in there. */
function shownPath(path: string, { read }: Step): string {
  if (path === "-") return path;
  if (path === IN_STUDY) return ".";
  const exact = read.find((entry) => entry.path === path);
  if (exact) return exact.file ?? shortPath(path);
  const folder = posix.normalize(`${path}/`).replace(/^\.\/$/, "");
  for (const { path: own, file } of path.includes("://") ? [] : read) {
    const below = own.startsWith(folder) ? `/${own.slice(folder.length)}` : undefined;
    if (below && `/${file}`.endsWith(below) && !file?.startsWith("inputs/"))
      return file?.slice(0, -below.length) || ".";
  }
  return shortPath(path);
}

function wordsOf(flag: string, value: unknown): string[] {
  if (Array.isArray(value)) return value.flatMap((one) => wordsOf(flag, one));
  if (typeof value === "boolean") return value !== flag.startsWith("--no-") ? [flag] : [];
  if (typeof value !== "object" || value === null) return [flag, String(value)];
  if (flag === "--field") {
    return Object.entries(value).flatMap(([name, selectors]) =>
      [selectors].flat().flatMap((one) => ["-f", `${name}=${one}`]),
    );
  }
  const { regex, flags } = value as { regex?: unknown; flags?: unknown };
  return [flag, regex === undefined ? JSON.stringify(value) : `${String(flags).includes("i") ? "(?i)" : ""}${regex}`];
}

/** Without `backtrawl`, and as it would be given in the study's folder. */
export function commandOf(step: Step): string {
  const job = jobNamed(step.job);
  const flags = new Map(job && storedOptionsOf(job).map(({ name, flag }) => [name, flag]));
  const paths = ["archive", ...(job ? readingOptionsOf(job) : [])];
  const inputs = step.inputs.slice(0, INPUTS_SHOWN).map((input) => {
    if (typeof input === "string") return shownPath(input, step);
    return "row" in input
      ? `{${Object.entries(input.row)
          .flatMap(([name, cell]) => (typeof cell === "object" ? [] : `${name}: ${cell}`))
          .join(", ")}}`
      : shownPath(input.rows, step);
  });
  const options = Object.entries(step.options).flatMap(([name, value]) =>
    wordsOf(
      flags.get(name) ?? `--${name}`,
      paths.includes(name)
        ? [value].flat().map((one) => (typeof one === "string" ? shownPath(one, step) : one))
        : value,
    ),
  );
  const outputs = [...wordsOf("-d", step.dir ?? []), ...wordsOf("-o", step.output ?? [])];
  const more = step.inputs.length > INPUTS_SHOWN ? [`(and ${step.inputs.length - INPUTS_SHOWN} more)`] : [];
  const stdin = step.read.find(({ path }) => path === "-")?.file;
  const line = [...[step.job, ...inputs].map(quoted), ...more, ...[...options, ...outputs].map(quoted)];
  return [...line, ...(stdin ? ["<", quoted(stdin)] : [])].join(" ");
}
