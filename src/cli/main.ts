#!/usr/bin/env node
import { Command, CommanderError } from "commander";
import { VERSION } from "../model/settings.js";
import { calendar } from "./commands/calendar.js";
import { capture } from "./commands/capture.js";
import { crawl } from "./commands/crawl.js";
import { get } from "./commands/get.js";
import { graph } from "./commands/graph.js";
import { harvests } from "./commands/harvests.js";
import { index } from "./commands/index-folder.js";
import { links } from "./commands/links.js";
import { mementos } from "./commands/mementos.js";
import { platforms } from "./commands/platforms.js";
import { publish } from "./commands/publish.js";
import { save } from "./commands/save.js";
import { scrape } from "./commands/scrape.js";
import { seal } from "./commands/seal.js";
import { verify } from "./commands/verify.js";
import { view } from "./commands/view.js";
import { worker } from "./commands/worker.js";
import { examples } from "./flags.js";

/** A command's file only describes it. Its job loads when it runs, so that help comes at once. */
const GROUPS: Record<string, ((program: Command) => void)[]> = {
  "Find:": [mementos, calendar],
  "Extract:": [links, scrape, harvests, graph, platforms],
  "Collect:": [crawl, get, index],
  "Prove:": [save, capture, seal, verify, publish],
  "Look and scale:": [view, worker],
};

const program = new Command("backtrawl")
  .description("Turns the past and present web into tables.")
  .version(VERSION)
  .helpCommand(false)
  .configureHelp({ subcommandTerm: (command) => command.name() })
  .showHelpAfterError("See --help for the flags and some examples.")
  .exitOverride();
for (const [heading, commands] of Object.entries(GROUPS)) {
  program.commandsGroup(heading);
  for (const add of commands) add(program);
}
program.addHelpText(
  "after",
  `
Exit codes: 0 done, 1 failed, 2 wrong usage, 3 some inputs failed,
4 broke off and can be resumed, 130 interrupted and can be resumed.
${examples(
  "calendar nytimes.com --from 2020 --to 2020",
  "links nytimes.com --from 2020-10 --to 2020-12 --same-site --unique -o links.csv",
  "scrape links.csv --article -o articles.csv",
  "scrape --help",
)}`,
);

// Whoever writes hears of a closed pipe through its callback.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof CommanderError)) throw error;
  process.exitCode = error.exitCode === 0 ? 0 : 2;
}
