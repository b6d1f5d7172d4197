import { spawn } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { WARCParser } from "warcio";
import { readBody } from "../../dist/model/capture.js";
import { fromTimestamp } from "../../dist/model/dates.js";

export const ARCHIVE = "https://archive.example/web";
export const WHEN = "20201001000041";

/** A capture as an archive's client gives it. */
export function memento(url, body: string | Uint8Array = `page ${url}`, more = {}) {
  return {
    url,
    date: fromTimestamp(WHEN),
    status: 200,
    headers: { "content-type": "text/html" },
    readFrom: `${ARCHIVE}/${WHEN}/${url}`,
    archive: ARCHIVE,
    async *body() {
      yield Buffer.from(body);
    },
    ...more,
  };
}

export const textOf = async (capture) => capture && (await readBody(capture)).toString();

export const filesIn = (folder, part) => readdirSync(join(folder, part)).map((name) => join(folder, part, name));

/** Every record of a collection, as warcio reads it. */
export async function recordsIn(folder) {
  const records = [];
  for (const file of filesIn(folder, "archive")) {
    const parser = new WARCParser([readFileSync(file)]);
    for await (const record of parser) {
      const body = Buffer.from(await record.readFully());
      records.push({ type: record.warcType, url: record.warcTargetURI, record, body, offset: parser.offset });
    }
  }
  return records;
}

export const responsesIn = async (folder) => (await recordsIn(folder)).filter(({ type }) => type === "response");

export const cdxjLines = (folder) =>
  filesIn(folder, "indexes").flatMap((file) => readFileSync(file, "utf8").split("\n").filter(Boolean));

/** Runs `code` in a process of its own, with `collection` open on the folder and `keep(n)` to keep page n. */
export function writerProcess(folder, code, shell = "") {
  const script = `
    import { randomBytes } from "node:crypto";
    import { openCollection } from ${JSON.stringify(new URL("../../dist/collection/store.js", import.meta.url))};
    const collection = await openCollection(${JSON.stringify(folder)});
    const keep = (n, size = 100) => collection.keep({
      url: "http://example.org/" + n, date: new Date("2020-10-01T00:00:41Z"), status: 200, headers: {},
      archive: "${ARCHIVE}", readFrom: "${ARCHIVE}/${WHEN}/http://example.org/" + n,
      async *body() { yield size > 100 ? randomBytes(size) : Buffer.from("page " + n); },
    }, "asked " + n);
    ${code}`;
  const command = [process.execPath, ...process.execArgv, "--input-type=module", "-e", script];
  const [program, ...args] = shell ? ["sh", "-c", `${shell}; exec "$@"`, "sh", ...command] : command;
  const child = spawn(program, args, { stdio: ["ignore", "pipe", "inherit"] });
  let output = "";
  child.stdout.on("data", (chunk) => {
    output += chunk;
  });
  const ended = new Promise<string>((resolve) => child.on("close", () => resolve(output)));
  return { child, ended, output: () => output };
}
