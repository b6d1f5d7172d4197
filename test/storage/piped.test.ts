import { execFileSync } from "node:child_process";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { calendar, mementos, scrape } from "../../dist/index.js";
import { BIN, GUARD } from "../support/command.js";
import { scratchFolder } from "../support/folder.js";
import { all } from "../support/lists.js";
import { scratchFile, warcGz } from "../support/warc.js";

const HOME = "http://site.example/";
const date = "2016-01-01T00:00:00Z";
const whole = warcGz([
  { url: HOME, date, body: '<a href="/two">next</a>' },
  { url: `${HOME}two`, date, body: '<h1>Two</h1><a href="/three">next</a>' },
  { url: `${HOME}cut`, date, body: "<h1>Cut</h1>" },
]);

/** What a job gives for a named pipe with a damaged archive in it. */
async function fromPipe(job, options = {}) {
  const pipe = join(scratchFolder(), "pipe");
  execFileSync("mkfifo", [pipe]);
  const messages: string[] = [];
  const onFailure = ({ input, error }) => messages.push(`${input} ${error.message}`);
  const [rows] = await Promise.all([
    all(job(pipe, { ...options, threads: 1, onFailure })),
    writeFile(pipe, whole.subarray(0, -30)),
  ]);
  return { pipe, rows, messages };
}

test.skipIf(process.platform === "win32")("rows and failures name a pipe, and not its temporary file", async () => {
  const listed = await fromPipe(mementos);
  expect(listed.rows[0].memento).toBe(`file:///(pipe)/20160101000000/${HOME}`);
  expect(listed.messages).toEqual([expect.stringContaining(`${listed.pipe} ${listed.pipe}: the record at byte`)]);

  const counted = await fromPipe(calendar);
  expect(JSON.stringify([counted.rows, counted.messages])).not.toMatch(/-\d+-[0-9a-f]{12}/);

  const archive = scratchFile("other.warc.gz", warcGz([{ url: "http://other.example/", date, body: "Other" }]));
  const { rows } = await fromPipe(scrape, { fields: { t: "h1" }, via: "next", archive, keepGoing: true });
  expect(rows[0].read_from).toBe(`file:///(pipe)/20160101000000/${HOME}two`);
  expect(rows[1].error).toContain(`The pipe holds no capture of ${HOME}three.`);
});

test.skipIf(process.platform === "win32")("graph reads an archive that the shell pipes in under a name", () => {
  const file = scratchFile("a.warc.gz", warcGz([{ url: HOME, date, body: '<a href="http://other.example/">' }]));
  const script = '"$0" --require "$1" "$2" graph <(cat "$3") --quiet';
  expect(String(execFileSync("bash", ["-c", script, process.execPath, GUARD, BIN, file]))).toContain("other.example");
});
