// Alone, since a process remembers what each name has resolved to, and these tests make that up.
import dns from "node:dns";
import { expect, test, vi } from "vitest";
import { RefusedError } from "../../dist/model/errors.js";
import { addressGuard } from "../../dist/net/address-guard.js";
import { isPublicIp, socketLookup } from "../../dist/net/addresses.js";
import { compose } from "../../dist/net/fetcher.js";
import { isPublicAddress, refusePrivate, whyPrivate } from "../../dist/net/privacy.js";
import { redirects } from "../../dist/net/redirects.js";
import { send } from "../../dist/net/send.js";
import { liveFetcher } from "../../dist/net/stack.js";
import { site } from "../support/server.js";

const words = (text) => text.trim().split(/\s+/);

/** Answers look-ups from `names`, which the test may change. Nothing here connects to what they give. */
function resolveFrom(names) {
  const spy = vi.spyOn(dns.promises, "lookup").mockImplementation(async (host) => {
    if (!names[host]) throw Object.assign(new Error("unknown"), { code: "ENOTFOUND" });
    return names[host].map((address) => ({ address, family: address.includes(":") ? 6 : 4 }));
  });
  return spy;
}

const lookUp = (host, publicOnly) =>
  new Promise((resolve, reject) =>
    socketLookup(publicOnly)(host, { all: true }, (error, found) => (error ? reject(error) : resolve(found))),
  );

test("an IP address is private in every spelling, also inside an IPv6 one", () => {
  const closed = words(`127.0.0.1 0.0.0.0 10.1.2.3 172.31.0.1 192.168.0.1 169.254.1.1 100.64.0.1 224.0.0.1
    255.255.255.255 :: ::1 fe80::1%eth0 fd00::1 fec0::1 ::ffff:127.0.0.1 ::ffff:a00:1 ::7f00:1 64:ff9b::a00:1
    64:ff9b:1::808:808 2002:7f00:1::`);
  const open = words("8.8.8.8 172.32.0.1 2606:4700::1 ::ffff:8.8.8.8 64:ff9b::808:808 2002:808:808::");
  expect(closed.filter(isPublicIp)).toEqual([]);
  expect(open.filter(isPublicIp)).toEqual(open);
});

test("a name is public by what it resolves to, or when it is dead, and is looked up once", async () => {
  const spy = resolveFrom({ "in.example": ["10.0.0.1"], "out.example": ["8.8.8.8"], "sunk.example": ["0.0.0.0"] });
  const open = words("https://out.example/a out.example/b *.out.example http://dead.example/ http://sunk.example/");
  const closed = words(`http://in.example/ http://localhost:81/ localhost:81/a http://wiki/ http://a.local./
    http://a.internal/ http://2130706433/ http://0x7f.1/ http://[::1]/ file:///data/a /data/a`);
  for (const url of open) expect(await isPublicAddress(url), url).toBe(true);
  for (const url of closed) expect(await isPublicAddress(url), url).toBe(false);
  expect(spy).toHaveBeenCalledTimes(4);
});

test.each(
  words(`?access_token=hush ?a=1&X-Amz-Signature=hush ?api_key=hush ?apiKey=hush ?sig=hush ?token=hush ?password=hush
    ?user[password]=hush ?client_secret=hush ?AWSAccessKeyId=hush #id_token=hush ?access%5Ftoken=hush
    ?key=hush4a9B7c1d0e2F3a4b5c6d7e ;jsessionid=hush4A9B7C1D0E2F3A4B5C6D ?next=%2Fa%3Ftoken%3Dhush
    ?to=https://me:hush@a.example/ reset/eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJodXNoIn0.hush`),
)("a URL that ends in %s is private, and the reason keeps the secret", async (end) => {
  const reason = await whyPrivate(`https://news.example/${end}`);
  expect(reason).toMatch(/password|token/);
  expect(reason).not.toContain("hush");
});

test.each(
  words(`?key=sports ?id=4a9b7c1d0e2f3a4b5c6d7e8f ?q=password ?author=ann ?code=DE ?keyword=token ?pageToken=CAoQAA
    ?design=2 ?sid=1234 ?token= ?key=the-2020-election-in-10-charts token/secret @ann ?session=2019-2020`),
)("a URL that ends in %s is not private", async (end) => {
  expect(await whyPrivate(`https://news.example/${end}`)).toBeUndefined();
});

test("a private URL is refused for a public archive only", async () => {
  for (const url of ["http://10.0.0.1/", "http://wiki/", "https://me:pw@news.example/"]) {
    await expect(refusePrivate("https://archive.example/web", url)).rejects.toThrow(RefusedError);
    await refusePrivate("http://127.0.0.1:8080/web", url);
    await refusePrivate("file:///data/collection", url);
  }
  await refusePrivate("https://archive.example/web", "https://news.example/");
});

test("a private address is read when named or linked from a private page, but not from a public one", async () => {
  const { url, requests } = await site({ "/": "inside" });
  const fetch = liveFetcher();
  for (const linkedFrom of ["https://news.example/", "not a URL"]) {
    await expect(fetch({ url, linkedFrom })).rejects.toThrow(RefusedError);
    await expect(fetch({ url: url.replace("127.0.0.1", "localhost"), linkedFrom })).rejects.toThrow(RefusedError);
  }
  expect(requests).toEqual([]);
  expect((await fetch({ url })).status).toBe(200);
  expect((await fetch({ url, linkedFrom: `${url}/other` })).status).toBe(200);
});

test("each hop of a redirect is checked", async () => {
  resolveFrom({ "inner.example": ["192.168.0.1"] });
  const hops = { "http://wiki/": "http://a.example/", "http://a.example/": "http://b.example/" };
  const asked = [];
  const fetch = compose([redirects, addressGuard], async ({ url, publicOnly }) => {
    asked.push([url, publicOnly]);
    return { url, status: 302, headers: { location: hops[url] ?? "http://inner.example/" }, discard() {} };
  });
  await expect(fetch({ url: "http://wiki/" })).rejects.toThrow(/private address inner\.example/);
  expect(asked).toEqual([
    ["http://wiki/", undefined],
    ["http://a.example/", undefined],
    ["http://b.example/", true],
  ]);
});

test("a name that resolves publicly and then privately stays a public page, and can't be connected to", async () => {
  const names = { "turns.example": ["8.8.8.8", "10.0.0.1"] };
  resolveFrom(names);
  expect(await lookUp("turns.example", true)).toEqual([{ address: "8.8.8.8", family: 4 }]);
  names["turns.example"] = ["127.0.0.1"];
  expect(await isPublicAddress("http://turns.example/")).toBe(true);
  await expect(lookUp("turns.example", true)).rejects.toThrow(RefusedError);
});

test("a guarded request is refused by its socket, even while a connection to that host lies open", async () => {
  const server = await site({});
  const url = server.url.replace("127.0.0.1", "localhost");
  await liveFetcher()({ url });
  await expect(send()({ url, publicOnly: true })).rejects.toThrow(RefusedError);
  expect(server.requests).toHaveLength(1);
});
