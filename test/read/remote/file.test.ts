// What servers do to a file, and what a job makes of it.
import { gunzipSync, gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { links } from "../../../dist/index.js";
import { answering, fileServer, type Quirk, withoutRanges } from "../../support/file-server.js";
import { deadAddress, serve } from "../../support/server.js";
import { crowd } from "../../support/time.js";
import { wacz } from "../../support/warc.js";
import { harvest } from "./harvest.js";

const small = harvest("s", 0.3);
const large = harvest("l", 9);

async function read(inputs, options = {}) {
  const [rows, failures] = [[], []];
  for await (const row of links(inputs, { threads: 1, onFailure: (failure) => failures.push(failure), ...options }))
    rows.push(row);
  return { rows, targets: rows.map(({ target }) => target), failures, errors: failures.map(({ error }) => error) };
}

async function readWith(
  quirk: Quirk | undefined,
  { bytes = small.bytes, name = "/a.warc.gz", query = "", ...options } = {},
) {
  const server = await fileServer({ [name]: bytes }, quirk);
  return { server, ...(await read(server.url + name + query, options)) };
}

test.each([1, 3])("with %i threads, each byte is fetched once, in a few requests", async (threads) => {
  const { server, targets, failures, rows } = await readWith(undefined, { bytes: large.bytes, threads, match: "to" });
  expect([targets, failures]).toEqual([large.targets, []]);
  expect(rows[0].read_from).toBe(`${server.url}/a.warc.gz`);
  expect(server.sent).toBe(large.bytes.length);
  expect(server.requests.length).toBeLessThan(6);
});

test("a thread gets the rest of a record that reaches far past its range", async () => {
  const { bytes, targets } = harvest("v", 9, 3);
  const found = await readWith(undefined, { bytes, threads: 2, match: "to" });
  expect([found.targets, found.failures]).toEqual([targets, []]);
  expect(found.server.sent).toBe(bytes.length);
});

test.each([
  ["/A.WARC.GZ", small.bytes],
  ["/2020/a.warc", gunzipSync(small.bytes)],
  ["/a.wacz", wacz({ "a.warc.gz": small.bytes })],
  ["/deflated.wacz", wacz({ "a.warc": gunzipSync(small.bytes) }, { deflate: true })],
])("%s is read by ranges, and streamed once from a server that has none", async (name, bytes) => {
  expect((await readWith(undefined, { bytes, name, query: "?download=1" })).targets).toEqual(small.targets);
  const { server, targets } = await readWith(withoutRanges, { bytes, name, threads: 2, match: "to", onProgress() {} });
  expect(targets).toEqual(small.targets);
  expect(server.requests).toHaveLength(1);
});

test("replies that keep breaking are each taken up where they broke", async () => {
  const { server, targets, failures } = await readWith((reply) => {
    if (reply.body.length > 20_000) reply.cutAt = 20_000;
  });
  expect([targets, failures]).toEqual([small.targets, []]);
  expect(server.sent).toBe(small.bytes.length);
});

const compressing: Quirk = (reply, { file }) => {
  const { from, body, status } = reply;
  if (status === 206) reply.headers["content-range"] = `bytes ${from}-${from + body.length - 1}/${file.length}`;
  Object.assign(reply.headers, { "content-encoding": "gzip", etag: 'W/"1"' });
  reply.body = gzipSync(body);
};

describe("all rows come from a server that", () => {
  const quirks: Record<string, Quirk> = {
    "caps its ranges": (reply) => Object.assign(reply, { body: reply.body.subarray(0, 30_000) }),
    "sends more than was asked for": (reply, { file }) => Object.assign(reply, { body: file.subarray(reply.from) }),
    "gives no Content-Length": (reply) => Object.assign(reply.headers, { "content-length": undefined }),
    "gives neither a length nor ranges": (reply, asked) => {
      withoutRanges(reply, asked);
      reply.headers = { "content-length": undefined };
    },
    "doesn't tell the file's size": (reply) => {
      if (reply.status === 206)
        reply.headers["content-range"] = `bytes ${reply.from}-${reply.from + reply.body.length - 1}/*`;
    },
    "stops giving ranges": (reply, asked) => asked.number > 0 && withoutRanges(reply, asked),
    "has no ranges, and breaks off once": (reply, asked) => {
      withoutRanges(reply, asked);
      if (asked.number === 0) reply.cutAt = 100_000;
    },
    "calls a .gz file's own compression its encoding": (reply) =>
      Object.assign(reply.headers, { "content-encoding": "gzip" }),
    "compresses each reply": compressing,
    "is busy at first": (reply, { number }) => number < 3 && answering(reply, [429, 503, 500][number]),
    "shows a maintenance page for a moment": (reply, { number }) =>
      number === 1 && answering(reply, 200, { "content-type": "text/html" }, "<html>Back soon"),
  };
  test.each(Object.keys(quirks))("%s", async (what) => {
    const { targets, failures } = await readWith(quirks[what]);
    expect([targets, failures]).toEqual([small.targets, []]);
  });

  test("compresses a plain file", async () => {
    const { targets, failures } = await readWith(compressing, { bytes: gunzipSync(small.bytes), name: "/a.warc" });
    expect([targets, failures]).toEqual([small.targets, []]);
  });
});

describe("the failure is named, and is no damage, with", () => {
  const later =
    (headers) =>
    (reply, { number }) =>
      Object.assign(reply.headers, headers(number > 0));
  const cases: Record<string, [Quirk, RegExp, boolean]> = {
    "another ETag": [later((is) => ({ etag: `"${is}"` })), /changed on its server/, false],
    "another weak ETag": [later((is) => ({ etag: `W/"${is}"` })), /changed on its server/, false],
    "another Last-Modified": [
      later((is) => ({ etag: undefined, "last-modified": new Date(is ? 1e12 : 0).toUTCString() })),
      /changed on its server/,
      false,
    ],
    "another size": [
      (reply, { number, file }) =>
        Object.assign(reply.headers, {
          "content-range": `bytes ${reply.from}-${reply.from + reply.body.length - 1}/${file.length + number}`,
        }),
      /changed on its server/,
      false,
    ],
    "a wrong range": [
      (reply, { file }) =>
        Object.assign(reply.headers, { "content-range": `bytes 0-${reply.body.length - 1}/${file.length}` }),
      /sends another range/,
      true,
    ],
    "no such file": [(reply) => answering(reply, 404), /no such file \(status 404\)/, false],
    "an expired signature": [
      (reply, { number }) => number > 0 && answering(reply, 403),
      /may have expired\. Sign/,
      true,
    ],
    "a web page": [(reply) => answering(reply, 200, {}, "<!DOCTYPE html>Log in"), /sends a web page/, true],
    "a server that stays busy": [(reply) => answering(reply, 503), /status 503.*--resume/, true],
  };
  test.each(Object.keys(cases))("%s", async (what) => {
    const [quirk, message, passing] = cases[what];
    const { server, failures, targets } = await readWith(quirk, { query: "?sig=SECRET" });
    expect(targets).toEqual([]);
    expect(failures).toMatchObject([{ input: `${server.url}/a.warc.gz`, error: { name: "RemoteFileError", passing } }]);
    expect(failures[0].error.message).toMatch(message);
    expect(failures[0].error.message).not.toContain("SECRET");
  });
});

test("an empty file and a dead server fail alone", async () => {
  const { url } = await fileServer({ "/empty.warc": Buffer.alloc(0), "/a.warc.gz": small.bytes });
  const { targets, errors } = await read([`${url}/empty.warc`, `${await deadAddress()}/a.warc`, `${url}/a.warc.gz`]);
  expect(targets).toEqual(small.targets);
  expect(errors.map(({ message }) => message)).toEqual([
    expect.stringContaining("is empty"),
    expect.stringContaining("refused the connection"),
  ]);
});

test("where only the connection's end ends a file, asking again tells a broken reply from a cut file", async () => {
  let lengths = [100_000, Infinity];
  const { url } = await serve(({ socket }) =>
    socket.end(Buffer.concat([Buffer.from("HTTP/1.0 200 OK\r\n\r\n"), small.bytes.subarray(0, lengths.shift())])),
  );
  expect(await read(`${url}/a.warc.gz`)).toMatchObject({ targets: small.targets, failures: [] });
  lengths = [100_000, 100_000];
  expect((await read(`${url}/a.warc.gz`)).errors).toMatchObject([{ name: "DamagedFileError" }]);
});

test("damage is named as in a file on the disk", async () => {
  const { server, errors } = await readWith(undefined, { bytes: small.bytes.subarray(0, -100) });
  expect(errors).toMatchObject([{ name: "DamagedFileError" }]);
  expect(errors[0].message).toContain(`${server.url}/a.warc.gz: the record at byte`);
});

test.each([false, true])(
  "a redirect is followed again only if the signature that it gave expires: %s",
  async (expires) => {
    let signature = 0;
    const store = await fileServer({ "/blob": large.bytes }, (reply, { number, url }) => {
      if (expires && number === 2) signature++;
      if (url.search !== `?sig=${signature}`) answering(reply, 403);
    });
    const { server, targets, rows, failures } = await readWith((reply) =>
      answering(reply, 302, { location: `${store.url}/blob?sig=${signature}` }),
    );
    expect([targets, failures]).toEqual([large.targets, []]);
    expect(rows[0].read_from).toBe(`${server.url}/a.warc.gz`);
    expect(server.requests.length > 1).toBe(expires);
  },
);

test("a password, --header and --user-agent go with every request, and the first two to no other origin", async () => {
  const mirror = await fileServer({ "/b.warc.gz": small.bytes });
  const server = await fileServer({ "/a.warc.gz": small.bytes, "/b.warc.gz": small.bytes }, (reply, { url }) => {
    if (url.pathname === "/b.warc.gz") answering(reply, 307, { location: `${mirror.url}/b.warc.gz` });
  });
  const inputs = ["a", "b"].map((name) => `${server.url.replace("//", "//me:pw@")}/${name}.warc.gz`);
  const { targets, rows } = await read(inputs, { header: "X-Key: k", userAgent: "study" });
  expect(targets).toEqual([...small.targets, ...small.targets]);
  expect(rows[0].read_from).toBe(`${server.url}/a.warc.gz`);
  const sent = ({ requests }) =>
    new Set(requests.map(({ headers }) => `${headers.authorization} ${headers["x-key"]} ${headers["user-agent"]}`));
  expect(sent(server)).toEqual(new Set([`Basic ${btoa("me:pw")} k study`]));
  expect(sent(mirror)).toEqual(new Set(["undefined undefined study"]));
});

test("a host gets no more connections than --connections says", async () => {
  const requests = crowd(1);
  expect((await readWith(requests.hold, { bytes: large.bytes, connections: 2 })).targets).toEqual(large.targets);
  expect(requests.most).toBe(2);
});

test("a run goes on when another that has the same file open ends", async () => {
  const { url } = await fileServer({ "/a.warc.gz": harvest("l", 30).bytes });
  const [first, second] = [1, 2].map(() => links(`${url}/a.warc.gz`, { threads: 1 }));
  await first.next();
  const targets = [(await second.next()).value.target];
  await first.return();
  for await (const { target } of second) targets.push(target);
  expect(targets).toEqual(large.targets);
});
