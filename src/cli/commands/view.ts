import { once } from "node:events";
import type { Command } from "commander";
import type { ViewOptions } from "../../view/server.js";
import { examples, number, repeated } from "../flags.js";
import { perform } from "../perform.js";

export function view(program: Command): void {
  program
    .command("view")
    .summary("look at a collection and build a scrape, in the browser")
    .description(
      "Serves a web app to this machine only, and prints its address: an overview, the archived pages, " +
        "a selector builder and the link graph. It runs until Ctrl-C.",
    )
    .argument("<inputs...>", "collections, crawls, folders, or WARC, ARC and WACZ files")
    .option("--port <n>", "the port on 127.0.0.1 (default: any that is free)", number)
    .option("--ca <file>", "also trust this certificate when verifying a seal", repeated)
    .option("--no-open", "don't open the browser")
    .addHelpText("after", examples("view my-collection", "view 2019.warc.gz 2020.warc.gz --port 8080 --no-open"))
    .action((inputs: string[], { open, ...flags }: ViewOptions & { open: boolean }) =>
      perform({}, async ({ hooks, say }) => {
        const server = await (await import("../../view/server.js")).view(inputs, { ...flags, ...hooks });
        const stopped = once(hooks.signal, "abort");
        process.stdout.write(`${server.url}\n`);
        say("Press Ctrl-C to stop.");
        const { openBrowser } = await import("../../view/open-browser.js");
        if (open) openBrowser(server.url, () => say("No browser could be started. Open the address yourself."));
        await stopped;
        await server.close();
      }),
    );
}
