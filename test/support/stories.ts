import { openTable } from "../../dist/formats/tables/read.js";
import { shell } from "./command.js";
import { all } from "./lists.js";
import { wayback } from "./wayback.js";

export const storyUrl = (n) => `https://news.example/story/${n}`;
export const NOON = "20201001120000";

/** An archive with a story for each body, `list.txt` with their mementos, and a folder to run the command in. */
export async function stories(bodies, options = {}) {
  const captures = bodies.map((body, n) => ({
    url: storyUrl(n),
    timestamp: NOON,
    ...(typeof body === "string" ? { body } : body),
  }));
  const archive = await wayback(captures, options);
  const addresses = captures.map(({ timestamp, url }) => archive.memento(timestamp, url));
  const sh = shell(archive.env);
  sh.write("list.txt", addresses.join("\n"));
  return { ...sh, archive, captures, addresses };
}

/** The rows of a table in any format, as text. */
export async function readTable(path) {
  const table = await openTable(path, { name: path, knownColumns: ["url", "target"] });
  return (await all(table.rows)).map(({ cells }) => cells);
}

/** Answers as an archive in trouble does. `Retry-After` this long is not waited for, so the failure comes at once. */
export const outage = (response) => Boolean(response.writeHead(503, { "retry-after": "86400" }).end("Down"));
