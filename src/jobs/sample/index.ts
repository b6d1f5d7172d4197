import { describeJob } from "../entry.js";

/** Writes the made-up captures and tables that the manual's examples read, into a new or empty folder. */
export async function sample(folder: string): Promise<void> {
  (await import("./sample.js")).sample(folder);
}

describeJob({
  name: "sample",
  group: "Look and scale",
  summary: "write made-up material to try the manual's examples on",
  description:
    "Writes captures of a made-up newspaper, of five organisations and of a library's harvests. " +
    "The manual's examples run in that folder, and need no network.",
  argument: ["<folder>", "a new or empty folder"],
  examples: ["sample practice"],
  async run(folder: string, _options, { print }) {
    await sample(folder);
    print((await import("./sample.js")).sampleText(folder));
  },
});
