import { isoDate } from "../../model/dates.js";
import { ArchiveDownError, BacktrawlError } from "../../model/errors.js";
import { type CommandOptions, describeJob } from "../entry.js";
import { LOGIN } from "../flags.js";
import type { Download, Origin } from "./get.js";
import type { GetOptions } from "./plan.js";

export type { Download, GetOptions, Origin };

/**
 * The body at a URL or memento's address, from the first place that has it: the source, the mirrors, the archives and,
 * with `sha256`, the collection. With `sha256`, no byte is given out before all of them are known to be right.
 */
export function get(url: string | URL, options: GetOptions = {}): Download {
  const load = async (): Promise<Download> => (await import("./get.js")).fetchBody(url, options);
  return {
    writeTo: async (output, how) => (await load()).writeTo(output, how),
    async *[Symbol.asyncIterator]() {
      yield* await load();
    },
  };
}

/** There is nothing to resume, so an archive that is down is a failure like any other. */
function asFinal(error: unknown): never {
  throw error instanceof ArchiveDownError ? new BacktrawlError(error.message, { cause: error }) : error;
}

describeJob({
  name: "get",
  group: "Collect",
  summary: "download one page or file, from wherever it still is",
  description: "Gives one body: from the source, else the mirrors, the archive and, with --sha256, the collection.",
  argument: ["<url>", "a URL, or a memento's address"],
  flags: {
    Options: [
      ["-o, --output <file>", "write here, once the body is whole (default: the screen or a pipe)"],
      ["--sha256 <hex>", "take only a copy with this digest"],
      ["--mirror <urls...>", "other addresses of the same file"],
      ["--timeout <seconds>", "how long a server may stay silent (default: 30; an archive, 120)", "number"],
    ],
  },
  sharedFlags: [
    "at",
    "within",
    "archive",
    "mode",
    "collection",
    "offline",
    "rate",
    "userAgent",
    "insecure",
    ...LOGIN,
    "force",
    "quiet",
  ],
  examples: [
    "get https://example.org/report.pdf -o report.pdf",
    "get example.org --at 2009-06 -o front.html",
    "get https://example.org/a.zip --sha256 9f86d0… --mirror https://mirror.example/a.zip -o a.zip",
  ],
  row: "file",
  reads: "capture",
  resumeHint: "",
  async run(url: string, options: CommandOptions<GetOptions>, { output }) {
    const found = await get(url, options).writeTo(output, options).catch(asFinal);
    options.onNotice(
      found.readFrom === "live"
        ? `Read live from ${new URL(found.url).host}.`
        : `Read from ${found.readFrom}, captured ${isoDate(found.date)}.`,
    );
  },
});
