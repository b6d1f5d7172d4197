// Memory when many large pages arrive at once, live and from an archive.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { BIN, guarded, measure } from "../measure.js";
import { replayingArchive } from "../scrape/archive.js";

const PAGES = 16;
const LINKS = 200_000;
/** 12 MB. */
const PAGE = Buffer.from(
  Array.from({ length: LINKS }, (_, n) => `<a href="/stories/${String(n).padStart(27, "0")}">A story</a>\n`).join(""),
);

export default async function (folder) {
  const server = await replayingArchive(() => PAGE);
  async function links(urls, ...flags) {
    const command = [process.execPath, BIN, "links", ...urls, ...flags, "-o", "out.csv", "--force"];
    const { megabytes } = await measure(command, { cwd: folder, env: guarded(folder) });
    assert.equal(Number.parseInt(execFileSync("wc", ["-l", "out.csv"], { cwd: folder }), 10) - 1, PAGES * LINKS);
    return megabytes;
  }
  try {
    const live = Array.from({ length: PAGES }, (_, n) => new URL(`/${n}`, server.address).href);
    const archived = server.list(PAGES).trim().split("\n");
    return [
      { what: `peak memory, links on ${PAGES} live pages of 12 MB`, value: await links(live), unit: "MB", most: 600 },
      {
        what: "the same from an archive",
        value: await links(archived, "--archive", server.address),
        unit: "MB",
        most: 600,
      },
    ];
  } finally {
    server.close();
  }
}
