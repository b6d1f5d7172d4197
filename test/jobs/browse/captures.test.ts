import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { pick } from "../../support/command.js";
import { record } from "../../support/warc.js";
import { fileOf, served, textOf } from "../../view/served.js";

const SITE = "https://a.example/";
const HTML = "<h1>A title</h1><p>A text";

const typeless = (url, body) =>
  record(
    { "WARC-Type": "response", "WARC-Target-URI": url, "Content-Type": "application/http; msgtype=response" },
    `HTTP/1.1 200 OK\r\n\r\n${body}`,
  );
const image = { url: `${SITE}a.png`, headers: { "Content-Type": "image/png" } };

test.each([
  ["HTML with no type", typeless(`${SITE}page`, HTML)],
  ["HTML that is compressed with no header to say so", { url: `${SITE}page`, body: gzipSync(HTML) }],
])("%s is a page in every view", async (_, page) => {
  const { api, get } = await served(fileOf([image, page]));
  const ref = { url: `${SITE}page`, at: "2016" };
  expect(pick((await api("search")).rows, "url")).toEqual([ref.url, image.url]);
  expect(await api("history", ref)).toMatchObject([{ mayBePage: true }]);
  expect((await get("/archived/page", ref)).body).toContain('<h1 data-backtrawl="3">A title</h1>');
  expect(await textOf(api, ref)).toEqual(["A title", "A text"]);
  expect((await api("suggest", { ...ref, element: 3 }))[0]).toMatchObject({ selector: "h1", value: "A title" });
  expect(await api("matches", { ...ref, selector: "h1" })).toEqual([[3]]);
  expect(await api("values", { ...ref, field: "title=h1" })).toMatchObject([{ name: "title", value: "A title" }]);
  expect(await api("trial", { field: "title=h1" })).toMatchObject({ total: 1, pages: [{ rows: [["A title"]] }] });
});

test("a cut page is named as such, and is neither compared nor downloaded as if it were whole", async () => {
  const ref = { url: `${SITE}page`, at: "2016" };
  const { api, get } = await served(fileOf([{ url: ref.url, body: HTML, headers: { "Content-Length": "999" } }]));
  expect(await api("flaw", ref)).toContain("cut short");
  await expect(textOf(api, ref)).rejects.toThrow(/can't be compared/);
  expect(await get("/archived/body", ref)).toMatchObject({ status: 500, body: expect.stringContaining("cut short") });
  expect(await api("trial", { field: "title=h1" })).toMatchObject({
    pages: [{ error: expect.stringContaining("cut short") }],
  });
});

test("a capture with no type that is no HTML is shown as text, and no selector is tried on it", async () => {
  const ref = { url: `${SITE}notes`, at: "2016" };
  const { api, get } = await served(fileOf([image, typeless(ref.url, "a <b> c"), typeless(`${SITE}page`, HTML)]));
  expect((await get("/archived/page", ref)).body).toContain("a &lt;b&gt; c</pre>");
  expect(await textOf(api, ref)).toEqual(["a <b> c"]);
  await expect(api("matches", { ...ref, selector: "b" })).rejects.toThrow(/is not HTML/);
  expect(await api("trial", { field: "title=h1", scope: "prefix", url: SITE })).toMatchObject({
    // A listing can't tell either, so scrape gives it a row.
    pages: [{ url: ref.url, error: expect.stringContaining("not an HTML page") }, { url: `${SITE}page` }],
    command: expect.stringContaining("--mime text/html,application/xhtml+xml -f"),
  });
});
