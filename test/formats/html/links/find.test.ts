import { readdirSync, readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { pageEncoding } from "../../../../dist/formats/html/encoding.js";
import { findLinks, kindOf } from "../../../../dist/formats/html/links/find.js";
import { LimitError } from "../../../../dist/model/errors.js";
import { contentType, page, pageUrl } from "./arbitraries.js";
import { referenceLinks } from "./reference.js";

const SITE = "http://site.example";
const PAGE = { url: `${SITE}/dir/page?q`, contentType: "text/html" };
const bytesOf = (text) => Buffer.from(text, "latin1");
const targets = (html, about = {}) =>
  findLinks(Buffer.from(html), { ...PAGE, ...about }).targets.map((target) => target.replace(SITE, ""));
const texts = (html) => findLinks(Buffer.from(html), PAGE, { text: true }).texts;

describe("tags", () => {
  test("anchors give their href and embeds their src, once for each occurrence", () => {
    const names = ["a", "a", "link", "area", "img", "embed", "source", "frame", "iframe", "track", "script"];
    const links = findLinks(Buffer.from(names.map((name) => `<${name} src=/embed href=/anchor>`).join("")), PAGE);
    expect(links.tags).toEqual(names);
    expect(links.targets).toEqual(links.tags.map((tag) => `${SITE}/${kindOf(tag)}`));
    expect(links.tags.filter((tag) => kindOf(tag) === "anchor")).toEqual(["a", "a", "link", "area"]);
  });

  test.each([
    ["a comment", "<!-- <a href=/no> --!>"],
    ["another tag's attribute", `<p title="> <a href=/no>">`],
    ["a script that writes a script", "<script><!-- <script></script> <a href=/no> --></script>"],
    ["a script that only looks closed", "<script/></scripts><a href=/no></SCRIPT\n>"],
    [
      "style, title, textarea and xmp",
      "<style><a href=/no></style><title><a href=/no></title><textarea><a href=/no></textarea><xmp><a href=/no></xmp>",
    ],
    ["a CDATA section in svg", "<svg><![CDATA[ > <a href=/no> ]]></svg>"],
    ["an end tag", "</a href=/no>"],
  ])("nothing in %s is a link", (_, html) => {
    expect(targets(`${html}<a href=/yes>`)).toEqual(["/yes"]);
  });

  test.each(["<noscript>", "<noframes>", "<noembed>", "<iframe>", "<svg><title/><style/><script/>", "<!-->", "a < b"])(
    "%s hides nothing",
    (html) => expect(targets(`${html}<a href=/yes>`)).toEqual(["/yes"]),
  );

  test.each(["<!--", "<plaintext></plaintext>", "<svg></svg><title/>", '<a href=/cut title="'])(
    "%s hides the rest of the page",
    (html) => expect(targets(`<a href=/yes>${html}<a href=/no>`)).toEqual(["/yes"]),
  );
});

describe("targets", () => {
  test("the first base counts, also for links before it", () => {
    expect(targets("<a href=1><base target=_top><base href=/b/><base href=/no/><a href=2>")).toEqual(["/b/1", "/b/2"]);
  });

  test.each(["", "http://[", "javascript:void(0)"])("a base of '%s' leaves the page's address in force", (href) => {
    expect(targets(`<base href="${href}"><a href=1><a href=#top>`)).toEqual(["/dir/1", "/dir/page?q#top"]);
  });

  test("a link to a fragment keeps the page's empty query", () => {
    expect(targets("<a href=#a><a href='#a b'>", { url: `${SITE}/?` })).toEqual(["/?#a", "/?#a%20b"]);
  });

  test("empty, invalid and non-http targets are left out", () => {
    expect(targets(`<a href><a href=" "><a href=//><a href=mailto:a@b><a href="java\nscript:x"><a href=/yes>`)).toEqual(
      ["/yes"],
    );
  });

  test("values are read as browsers read them", () => {
    expect(targets(`<a HREF = "/1?a&amp;b&copy=2" href=/no><a href=" /2\r\n\0 "><a href=//u:pw@B.example:80>`)).toEqual(
      ["/1?a&b&copy=2", "/2%EF%BF%BD", "http://u:pw@b.example/"],
    );
  });
});

describe("encodings", () => {
  test.each([
    ["windows-1252", "<a href=/\x80?\x80&#x65E5;#\x80>", "/%E2%82%AC?%80%26%2326085%3B#%E2%82%AC"],
    ["shift_jis", "<a href=/\x95\x5c?\x95\x5c>", "/%E8%A1%A8?%95\\"],
    ["iso-2022-jp", "\x1b$B<a\x1b(B <a href=/\x1b$B>e\x1b(B>", "/%E4%B8%8A"],
    ["utf-8", "<a href=/?&eacute;>", "/?%C3%A9"],
  ])("in %s a path is sent as UTF-8 and a query as written", (label, html, target) => {
    expect(targets(bytesOf(`<meta charset=${label}>${html}`))).toEqual([target]);
  });

  test("UTF-16 is read by its byte order mark or its header", () => {
    const html = "日<a href=/?é>";
    expect(targets(Buffer.from(`\uFEFF${html}`, "utf16le").swap16())).toEqual(["/?%C3%A9"]);
    expect(targets(Buffer.from(html, "utf16le"), { contentType: "text/html; charset=UTF-16" })).toEqual(["/?%C3%A9"]);
  });

  test("a chosen encoding overrides the page's", () => {
    expect(targets(bytesOf("<meta charset=utf-8><a href=/\xe0>"), { encoding: "windows-1251" })).toEqual(["/%D0%B0"]);
  });

  test("a page in an encoding that browsers refuse keeps its links", () => {
    expect(targets("<meta charset=iso-2022-kr>\x1b$)C<a href=/yes>")).toEqual(["/yes"]);
  });
});

describe("texts", () => {
  test.each([
    ["<a href=1>\n Tom&nbsp;&amp; <b>Jér</b>&shy;ry </a> after", ["Tom & Jérry"]],
    ["<a href=1><h2>Head</h2><p>one<br>two</a>", ["Head one two"]],
    ["<a href=1>a<script>no</script><!-- no --><i hidden><i>no</i>no</i><img hidden>b</a>", ["ab"]],
    [`<a href=1><span style="display: none">no</span><svg><title>no</title></svg>yes</a>`, ["yes"]],
    ["<a href=1><img alt=''><img src=2 alt=' A &lt; B'></a><a href=3>text<img alt=no></a>", ["A < B", "A < B", "text"]],
    ["<area href=1 alt=Map><link href=2 title=no><iframe src=3 alt=no>", ["Map", "", ""]],
    ["<a href=1>one<a name=x>no<a href=mailto:x>no<a href=2>two", ["one", "two"]],
    ["<li><a href=1>one<li>no<td><a href=2>two</td>no<p><a href=3>three</p>no", ["one", "two", "three"]],
    ["<a href=1><ul><li>one<li>two</ul></a>", ["one two"]],
  ])("%j reads %j", (html, expected) => expect(texts(html)).toEqual(expected));
});

describe("limits", () => {
  test("a huge base with many links is refused", () => {
    expect(() => targets(`<base href=/${"a".repeat(2e6)}/>${"<a href=x>".repeat(1e5)}`)).toThrow(LimitError);
  });

  test("a host of a megabyte is refused, but a path of a megabyte is not", () => {
    expect(() => targets(`<a href=//${"é".repeat(1e6)}>`)).toThrow(LimitError);
    expect(targets(`<a href=${"/a".repeat(5e5)}>`)).toEqual(["/a".repeat(5e5)]);
  });

  test.each(["<", "<p>", "<p a", " a='b'", "<!--x-->", "<!--<script>"])(
    "a million of %j end in the next link",
    (run) => {
      expect(targets(`${run.repeat(1e6)}--></script><a href=/yes>`)).toEqual(["/yes"]);
    },
  );
});

describe("against parse5's tokenizer and URL", () => {
  function compare(bytes, about) {
    const expected = referenceLinks(bytes, about.url, pageEncoding(bytes, about.contentType));
    expect(findLinks(bytes, about)).toEqual(expected);
    return expected.targets.length;
  }

  test("made-up markup gives the same links", () => {
    let links = 0;
    const property = fc.property(page, fc.record({ url: pageUrl, contentType }), (bytes, about) => {
      links += compare(bytes, about);
    });
    fc.assert(property, { seed: 1, numRuns: 4000 });
    expect(links).toBeGreaterThan(1000);
  });

  test("258 real pages give the same links", () => {
    const folder = "node_modules/htmlparser-benchmark/files";
    const counts = readdirSync(folder).map((name) => compare(readFileSync(`${folder}/${name}`), PAGE));
    expect(counts).toHaveLength(258);
  });
});
