import { expect, test } from "vitest";
import { links, scrape } from "../../../../dist/index.js";
import { pick } from "../../../support/command.js";
import { all } from "../../../support/lists.js";
import { scratchFile, warc } from "../../../support/warc.js";

const SITE = "http://a.example/";
const fileOf = (body) =>
  scratchFile("a.warc", warc([{ url: `${SITE}news/`, body, headers: { "Content-Type": "text/html" } }]));
const PAGE = `<a href=one><h3>One</h3><p>More</p><img src=/i.png></a>
  <li><a name=top></a><a href="javascript:share()">Share</a><h2><a href=/two>Two</a></h2><a href=/three>3</a></li>
  <a class=mail href="mailto:a@b.c">Mail</a>`;

test.each([
  ["h3::link", "news/one"],
  ["h3::link, p::link", "news/one"],
  ["li::link", "two"],
  ["li ::link", "two|three"],
  ["h2::link, h3::link", "news/one|two"],
  ["img::link", "i.png"],
  [".mail::link", null],
])("%s gives %s", async (link, expected) => {
  const [row] = await all(scrape(fileOf(PAGE), { fields: { link }, join: "|" }));
  expect(row.link?.replaceAll(SITE, "") ?? null).toBe(expected);
});

test("a container's link is that of the container itself, or of a match inside it", async () => {
  const rows = await all(scrape(fileOf(PAGE), { each: "h3, li", fields: { link: "::link" } }));
  expect(pick(rows, "link")).toEqual([`${SITE}news/one`, `${SITE}two`]);
});

test("the base and the encoding count as they do for links, even where the base is dropped", async () => {
  const body =
    '<meta charset=windows-1251><a href=" \xe4?q=\xe4&amp;r#\xe4">x</a><a href=#top>y</a><base href="//b.example/d/">';
  const file = fileOf(Buffer.from(body, "latin1"));
  const scraped = pick(await all(scrape(file, { fields: { link: "a::link" }, split: true, drop: "base" })), "link");
  expect(scraped).toEqual(["http://b.example/d/%D0%B4?q=%E4&r#%D0%B4", "http://b.example/d/#top"]);
  expect(scraped).toEqual(pick(await all(links(file)), "target"));
});

test("bytes that can't be decoded in a link are a flaw", async () => {
  const file = fileOf(Buffer.from('<meta charset=utf-8><a href="\xff">x</a>', "latin1"));
  const [row] = await all(scrape(file, { fields: { link: "a::link" }, onFailure() {} }));
  expect(row.error).toMatch(/not UTF-8 text/);
});

test.each([
  [{ each: "a::link" }, /must select elements/],
  [{ drop: "a::link" }, /not a part of the page/],
  [{ join: "|", split: true }, /nothing to join/],
])("%j is refused", async (options, message) => {
  await expect(all(scrape(fileOf(PAGE), { fields: { title: "h3" }, ...options }))).rejects.toThrow(message);
});
