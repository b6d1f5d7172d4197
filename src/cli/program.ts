// Builds the command line from the descriptions of the jobs.
import { once } from "node:events";
import { createRequire } from "node:module";
import type { Command, Option } from "commander";
import type { WorkerOptions } from "../cluster/worker.js";
import { JOBS } from "../jobs/descriptions.js";
import type { CommandDescription, CommandOptions } from "../jobs/entry.js";
import { ARCHIVE, type Flag, SHARED_FLAGS } from "../jobs/flags.js";
import { VERSION } from "../model/settings.js";
import type { ViewOptions } from "../view/server.js";
import type { Host } from "./host.js";

// Importing a CommonJS package makes Node load a parser for its exports, which slows every start.
const commander: typeof import("commander") = createRequire(import.meta.url)("commander");

// These two commands are no jobs, but ways to run them. Each goes on until it is stopped.
const VIEW: CommandDescription<string[], CommandOptions<ViewOptions & { open: boolean }>> = {
  name: "view",
  group: "Look and scale",
  summary: "look at a collection or an archived site, and build a scrape, in the browser",
  description:
    "Serves a web app to this machine only, and prints its address: an overview, the archived pages, " +
    "a text search, a selector builder and the link graph. Given an address, or no input, it reads from an archive. " +
    "It runs until Ctrl-C.",
  argument: ["[inputs...]", "collections, crawls, folders, WARC, ARC and WACZ files, harvests tables, or one URL"],
  sharedFlags: ["from", "to", "per", "pick", "originals", ...ARCHIVE, "collection"],
  flags: {
    Options: [
      ["--port <n>", "the port on 127.0.0.1 (default: any that is free)", "number"],
      ["--ca <file>", "also trust this certificate when verifying a seal", "repeated"],
      ["--no-open", "don't open the browser"],
    ],
  },
  examples: [
    "view my-collection",
    "view example.org --from 2020",
    "view 2019.warc.gz 2020.warc.gz --port 8080 --no-open",
  ],
  async run(inputs, { open, ...options }, { print, say }) {
    const server = await (await import("../view/server.js")).view(inputs, options);
    const stopped = once(options.signal, "abort");
    print(`${server.url}\n`);
    say("Press Ctrl-C to stop.");
    const { openBrowser } = await import("../view/view.js");
    if (open) openBrowser(server.url, () => say("No browser could be started. Open the address yourself."));
    await stopped;
    await server.close();
  },
};

const WORKER: CommandDescription<never, CommandOptions<WorkerOptions>> = {
  name: "worker",
  group: "Look and scale",
  summary: "do the work of runs that have --queue",
  description:
    "Does the work of links, scrape, search and crawl until it is stopped. " +
    "It must find their files under the same paths, and be the same version of backtrawl.",
  flags: {
    Options: [
      ["--queue <address>", "redis://host:port; a password may be in BACKTRAWL_QUEUE_PASSWORD", "required"],
      ["--root <folder>", "refuse paths outside these folders (default: the working folder)", "repeated"],
      ["--threads <n>", "processes that do the work (default: one per core)", "number"],
      ["-q, --quiet", "show nothing but what stops it"],
    ],
  },
  examples: ["worker --queue redis://head", "worker --queue redis://head --root /archive --root /scratch/study"],
  run: async (_, options) => (await import("../cluster/worker.js")).worker(options),
};

function parseNumber(text: string): number {
  if (text.trim() !== "" && !Number.isNaN(Number(text))) return Number(text);
  throw new commander.InvalidArgumentError("It must be a number.");
}

/** What users who repeat these flags are likely to want. */
const INSTEAD_OF_REPEATING: Record<string, string> = {
  "--at": "For several dates, give --from and --to with --per, or a table with --at-column.",
  "--kind": "For both kinds, leave it out.",
};

/** The values are not shown, since some hold a password. */
function givenTwice({ long = "", short }: Option): string {
  const remedy = INSTEAD_OF_REPEATING[long] ?? "Keep one, or run the command once for each.";
  return `error: ${long}${short ? ` (${short})` : ""} is given twice, but takes one value. ${remedy}`;
}

function addFlag(command: Command, heading: string, [term, help, kind]: Flag): void {
  const option = new commander.Option(term, help).helpGroup(`${heading}:`).makeOptionMandatory(kind === "required");
  if (kind === "repeated" || option.variadic) {
    option.argParser<string[]>((value, earlier = []) => [...earlier, value]);
  } else if (option.required || option.optional) {
    option.argParser<string | number>((text, earlier) => {
      const value = kind === "number" ? parseNumber(text) : text;
      return earlier === undefined || earlier === value ? value : command.error(givenTwice(option));
    });
  }
  command.addOption(option);
}

const examplesText = (lines: string[]): string =>
  `\nExamples:\n${lines.map((line) => `  backtrawl ${line}`).join("\n")}`;

function addCommand(program: Command, described: CommandDescription): Command {
  const { name, group, summary, description, argument, flags = {}, sharedFlags = [], examples } = described;
  const command = program.command(name).helpGroup(`${group}:`).summary(summary).description(description);
  if (argument) command.argument(...argument);
  for (const [heading, own] of Object.entries(flags)) {
    for (const flag of own) addFlag(command, heading, flag);
  }
  const taken = new Set<string>(sharedFlags);
  for (const [heading, shared] of Object.entries(SHARED_FLAGS)) {
    for (const [key, flag] of Object.entries<Flag>(shared)) if (taken.has(key)) addFlag(command, heading, flag);
  }
  return command.addHelpText("after", examplesText(examples));
}

const CLOSING_HELP = `
Exit codes: 0 done, 1 failed, 2 wrong usage, 3 some inputs failed,
4 broke off and can be resumed, 130 interrupted and can be resumed.
${examplesText([
  "calendar example.org --from 2020 --to 2020",
  "links example.org --from 2020-10 --to 2020-12 --same-site --unique -o links.csv",
  "scrape links.csv --article -o articles.csv",
  "scrape --help",
])}`;

/** Runs the command that these words name, and gives its exit code. */
export async function runCommand(words: string[], host: Host): Promise<number> {
  const program = new commander.Command("backtrawl")
    .description("Turns the past and present web into tables.")
    .version(VERSION)
    .helpCommand(false)
    .configureHelp({ subcommandTerm: (command) => command.name() })
    .configureOutput({
      writeOut: (text) => host.stdout.write(text),
      writeErr: (text) => host.stderr.write(text),
      // An unknown flag's value may be a secret.
      outputError: (text, write) => write(text.replace(/(unknown option '(?:--[^=']*|-\w)).*'/s, "$1'")),
    })
    .showHelpAfterError("See --help for the flags and some examples.")
    .addHelpText("after", CLOSING_HELP)
    .exitOverride();
  let code = 0;
  for (const described of [...JOBS, VIEW, WORKER]) {
    const command = addCommand(program, described);
    command.action(async () => {
      // Nothing that does the work is loaded before now, so that help comes at once.
      const { perform } = await import("./perform.js");
      code = await perform(described, command.processedArgs[0], command.opts(), host);
    });
  }
  try {
    await program.parseAsync(words, { from: "user" });
    return code;
  } catch (error) {
    if (!(error instanceof commander.CommanderError)) throw error;
    return error.exitCode === 0 ? 0 : 2;
  }
}
