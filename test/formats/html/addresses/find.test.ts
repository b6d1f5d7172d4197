import fc from "fast-check";
import { expect, test } from "vitest";
import { addressFormat, findAddresses } from "../../../../dist/formats/html/addresses/find.js";
import { findLinks } from "../../../../dist/formats/html/links/find.js";
import { contentType, page, pageUrl } from "../links/arbitraries.js";
import { encodedPage, SITE, treeAddresses } from "./pages.js";

const found = (text, format = "html") =>
  findAddresses(Buffer.from(text), { url: SITE, contentType: undefined, format })
    .map(({ url, kind }) => (kind === "other" ? "" : `${kind}:`) + url.replace(SITE, ""))
    .join(" ");

test.each([
  [
    '<a href="a#x"></a><area href=b><link rel=next href=c><a href="#top"><a href="mailto:x">',
    "anchor:a anchor:b anchor:c",
  ],
  ['<meta http-equiv=Refresh content="3; URL=\'a b\'"><meta name=x content="0;url=no">', "anchor:a%20b"],
  ['<link rel="alternate StyleSheet" href=a><link rel=preload as=style href=b>', "style:a style:b"],
  ['<link rel="shortcut icon" href=a><link rel=apple-touch-icon href=b><link rel=preconnect href=//c>', "a b"],
  ['<img src=a srcset="b 1x,c,d 2x, e, data:a,b 3x, f (x,y), g">', "a b c,d e f g"],
  [
    '<img data-src=a.png data-lazy-srcset="b 2x" data-original="/c"><p data-bg="url(d)" data-background=e.jpg>',
    "a.png b c d e.jpg",
  ],
  ['<p data-src="{{a}}.png" data-original="Some text" data-bg="#fff" data-lazy=true data-background="0.5">', ""],
  ["<img original=a.png lazysrc=b.png pagespeed_lazy_src=c.png><p original=no.png>", "a.png b.png c.png"],
  ["<video src=a poster=b><source src=c><track src=d></video><audio src=e>", "a b c d e"],
  [
    "<frame src=a><iframe src=b data-src=c.html></iframe><object data=d.html>",
    "frame:a frame:b frame:c.html frame:d.html",
  ],
  ["<object data=a><param name=movie value=b><param name=loop value=no><embed src=c>", "a b c"],
  ["<body background=a><td background=b><input type=image src=c><input src=no><script src=d></script>", "a b c d"],
  ['<svg><image xlink:href=a /><use href="b#i"/><use href="#own"/><path fill="url(#g)"/></svg>', "a b"],
  [
    '<p style="background: url(&quot;a&amp;b&quot;), url(&#39;c&#39;)"><style>@import "d"; /* &amp; */</style>',
    "a&b c style:d",
  ],
  ['<!-- <img src=no> --><script>"<img src=no>"</script><noscript><img src=a></noscript><img src="" src=no>', "a"],
  ['<img src=a><base href="/b/"><a href="#top"><p style="fill:url(#g)">', "b/a anchor:b/"],
])("finds the addresses in %s", (html, expected) => expect(found(html)).toBe(expected));

test.each([
  ['@import url(a) screen; @IMPORT/**/"b"; p { background: URL( "c" ), url( d ) }', "style:a style:b c d"],
  [
    'p { background: image-set("a" 1x type("image/png"), url(b) 2x); content: "no"; x: -webkit-image-set(\'c\' 1x) }',
    "a b c",
  ],
  ['/* url(no) */ p { content: "url(no) \\" url(no)"; x: myurl(no); y: url(no no); z: url(a) }', "a"],
  ['p { x: url(a\\ b\\29 .png); y: url("c\\\nd\\e9") }', "a%20b).png cd%C3%A9"],
  ["@namespace url(http://no.example/); @supports (x: url(no)) { p { x: url(a), url(data:,no), url() } }", "a"],
  ['\uFEFF@import "a"; .b\\"c { x: "open\n; y: url(d)', "style:a d"],
])("finds the addresses in the style sheet %s", (css, expected) => expect(found(css, "css")).toBe(expected));

test("a style sheet is read in its own encoding, in which a second byte is no backslash", () => {
  const css = Buffer.from('@charset "shift_jis"; p { content: "\x95\\"; x: url(\x95\\.png) }', "latin1");
  expect(findAddresses(css, { url: SITE, format: "css" })).toEqual([{ url: `${SITE}%E8%A1%A8.png`, kind: "other" }]);
});

test("a file is read by its type, or by what it was linked as", () => {
  expect(addressFormat("Text/CSS; charset=utf-8")).toBe("css");
  // A header that was sent twice, and one in quotes.
  expect(["text/html, text/html", '"text/css"'].map((type) => addressFormat(type))).toEqual(["html", "css"]);
  expect(addressFormat("text/plain", "style")).toBe("css");
  expect(addressFormat("image/svg+xml", "other")).toBe("html");
  expect(addressFormat("text/html", "frame")).toBe("html");
  expect(addressFormat("text/html", "other")).toBeUndefined();
  expect(addressFormat("image/png", "frame")).toBeUndefined();
});

test("the addresses are those in parse5's tree, in any encoding", () => {
  const sameAsTree = fc.property(encodedPage, ({ html, bytes, source }) => {
    expect(findAddresses(bytes, source)).toEqual(treeAddresses(html));
  });
  fc.assert(sameAsTree, { seed: 18, numRuns: 1500 });
});

test("what links finds in a broken page is found too", () => {
  const hasLinks = fc.property(page, pageUrl, contentType, (bytes, url, contentType) => {
    const urls = findAddresses(bytes, { url, contentType, format: "html" }).map(({ url }) => url);
    const { targets, tags } = findLinks(bytes, { url, contentType });
    // A bare fragment is no address here.
    const linked = targets.filter((target, index) => tags[index] === "a" && !target.includes("#"));
    expect(urls).toEqual(expect.arrayContaining(linked));
  });
  fc.assert(hasLinks, { seed: 18, numRuns: 1500 });
});

test.each(["url(", 'url("', "/*", "\\", "image-set(", "@import ", "a", "&#1", ",", " ", "1"])(
  "half a megabyte of %s is read to its end",
  (piece) => {
    const run = piece.repeat(500_000 / piece.length);
    const values = ["style", "srcset", "data-src", "content"].map((name) => `${name}='${run}'`).join(" ");
    const html = `<style>${run}</style><img ${values}><meta http-equiv=refresh ${values}><img src=last>`;
    expect(found(html).slice(-4)).toBe("last");
  },
);
