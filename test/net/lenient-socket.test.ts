import { createServer } from "node:net";
import { setImmediate as turn } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { waybackFetch } from "../../dist/index.js";
import { readBody } from "../../dist/model/capture.js";
import { archiveFetcher, liveFetcher } from "../../dist/net/stack.js";
import { listen } from "../support/server.js";

/** Answers every request with these Latin-1 bytes. */
async function rawSite(sent: string, { keepsOpen = false, byByte = false } = {}) {
  const seen = { connections: 0, requests: 0 };
  const server = createServer({ noDelay: true }, (socket) => {
    seen.connections++;
    onTestFinished(() => void socket.destroy());
    socket.on("error", () => {});
    socket.on("data", async () => {
      seen.requests++;
      for (const part of byByte ? sent : [sent]) {
        socket.write(part, "latin1");
        await turn();
      }
      if (!keepsOpen) socket.end();
    });
  });
  const port = await listen(server);
  onTestFinished(() => void server.close());
  return { url: `http://127.0.0.1:${port}/`, seen };
}

async function read(url: string, fetch = liveFetcher({ waits: [0, 0] })) {
  const response = await fetch({ url, takesCut: true });
  const body = (await readBody(response)).toString();
  return { status: response.status, body, flaws: response.flaws?.map(({ kind }) => kind), headers: response.headers };
}

const PAGE = "<h1>ok</h1>";
const CHUNKS = "5\r\n<h1>o\r\n6\r\nk</h1>\r\n0\r\n\r\n";
const OK = "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n";
const closing = (lines: string, body = PAGE): string => `${OK}Connection: close\r\n${lines}\r\n\r\n${body}`;
const WHOLE = { status: 200, body: PAGE, flaws: [] };

const READABLE = {
  "a line without a colon": closing("img-src 'self';\r\nContent-Length: 11"),
  "odd names": closing("X Bad: 1\r\nX-\xe9\x01: 1\r\n: 1\r\nContent-Length: 11"),
  "a space before the colon": closing("Content-Length : 11"),
  "control characters": closing("X-A: a\0b\x7f\x1b\rc\r\nContent-Length: 11"),
  "bare line feeds": `HTTP/1.1 200 OK\nContent-Length: 11\n\n${PAGE}`,
  "no reason phrase": `HTTP/1.1 200\r\n\r\n${PAGE}`,
  "an odd status line": `http/2  200OK\r\n\r\n${PAGE}`,
  "junk before the status line": `\xef\xbb\xbf\r\n\r\nWarning\n${closing("Content-Length: 11")}`,
  "interim responses": `HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Hints\r\nLink: </a>\r\n\r\n${closing("X: 1")}`,
  "a doubled length": closing("Content-Length: 11\r\nContent-Length: 11, 11"),
  "a second length that is smaller": closing("Content-Length: 4\r\nContent-Length: 11"),
  "a second length that is larger": closing("Content-Length: 11\r\nContent-Length: 400"),
  "a length that is too small": closing("Content-Length: 4"),
  "a length of zero": closing("Content-Length: 0"),
  "a length that is no number": closing("Content-Length: -1\r\nContent-Length: abc"),
  "a length with chunks": closing("Content-Length: 3\r\nTransfer-Encoding: Chunked, chunked", CHUNKS),
  "sloppy chunks": closing("Transfer-Encoding: chunked", "5 ;a=b\n<h1>o\n06  \r\nk</h1>\r\n0\r\nbad trailer\r\n"),
  "chunks that were announced only": closing("Transfer-Encoding: chunked\r\nContent-Length: 11"),
  "a short length of a compressed body": closing(
    "Content-Encoding: gzip\r\nContent-Length: 11",
    gzipSync(PAGE).toString("latin1"),
  ),
};

test.each(Object.entries(READABLE))("a response with %s is read, however it arrives", async (_, sent) => {
  expect(await read((await rawSite(sent)).url)).toMatchObject(WHOLE);
  expect(await read((await rawSite(sent, { byByte: true })).url)).toMatchObject(WHOLE);
});

test("headers are given as they were meant, with the server's own framing", async () => {
  const { url } = await rawSite(closing("X-A : a\r\n\tb\r\nX-B: \xe9\x01c\r\nContent-Length: 11"));
  expect((await read(url)).headers).toEqual({
    "content-type": "text/html",
    connection: "close",
    "x-a": "a b",
    "x-b": "é c",
    "content-length": "11",
  });
  const response = await waybackFetch(url, { mode: "live-only" });
  expect([...response.headers.keys()]).toEqual(["connection", "content-length", "content-type", "x-a", "x-b"]);
  expect(await response.text()).toBe(PAGE);
});

test("headers are read up to 256 KB", async () => {
  const sized = async (kb: number) => read((await rawSite(closing(`X-A: ${"a".repeat(kb * 1024)}`))).url);
  expect(await sized(250)).toMatchObject(WHOLE);
  await expect(sized(257)).rejects.toThrow("larger than the limit of 256 KB");
});

test.each([
  ["nothing", "", 1],
  ["line ends", "\r\n\r\n", 1],
  ["words", "junk\0", 3],
  ["another response", `${OK}Content-Length: 5\r\n\r\nwrong`, 3],
])("%s after the body on a kept connection spoils no page", async (_, junk, connections) => {
  const { url, seen } = await rawSite(`${OK}Content-Length: 11\r\n\r\n${PAGE}${junk}`, { keepsOpen: true });
  for (let count = 0; count < 3; count++) {
    expect(await read(url)).toMatchObject(WHOLE);
    await turn();
  }
  expect(seen).toEqual({ connections, requests: 3 });
});

test("a page that outgrows its length on a kept connection is read to its closing tag", async () => {
  const page = "<html><p>déjà vu</p></html>";
  const sent = `${OK}Content-Length: ${page.length}\r\n\r\n${Buffer.from(page).toString("latin1")}`;
  expect(await read((await rawSite(sent, { keepsOpen: true })).url)).toMatchObject({ body: page, flaws: [] });
});

test.each([
  closing("Content-Length: 400"),
  closing("Content-Length: 4\r\nContent-Length: 400"),
  closing("Transfer-Encoding: chunked", `b\r\n${PAGE}\r\n`),
])("a body that stops early is flawed", async (sent) => {
  expect(await read((await rawSite(sent)).url)).toMatchObject({ body: PAGE, flaws: ["cut"] });
});

test("a response that can have no body has none, whatever its length", async () => {
  const { url } = await rawSite("HTTP/1.1 204 None\r\nContent-Length: 11\r\n\r\n", { keepsOpen: true });
  expect(await read(url)).toMatchObject({ status: 204, body: "", flaws: [] });
});

test("a page with no head is read, and what is not HTTP is named", async () => {
  expect(await read((await rawSite(`<html>${PAGE}`)).url)).toMatchObject({ status: 200, body: `<html>${PAGE}` });
  await expect(read((await rawSite("SSH-2.0-x\r\n")).url)).rejects.toThrow("can't be read as HTTP: it has no status");
});

test("a capture that can't be read is asked for once, and is no outage", async () => {
  const lines = "Memento-Datetime: Mon, 01 Jun 2020 12:00:00 GMT\r\nTransfer-Encoding: chunked";
  const { url, seen } = await rawSite(closing(lines, "2\r\n<h1>ok</h1>\r\n"));
  const fetch = archiveFetcher(url, "memento", {}, async () => "final");
  await expect(read(url, fetch)).rejects.toThrow("The capture can't be read as HTTP: its chunks are broken");
  expect(seen.requests).toBe(1);
});
