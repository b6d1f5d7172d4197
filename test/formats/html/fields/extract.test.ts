import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { diag } from "libxml2-wasm";
import { describe, expect, onTestFinished, test } from "vitest";
import { compileFields, type FieldPlan } from "../../../../dist/formats/html/fields/extract.js";
import { parsePage } from "../../../../dist/formats/html/tree.js";
import { LimitError } from "../../../../dist/model/errors.js";

async function extract(page: string, plan: FieldPlan) {
  return (await compileFields(plan))(parsePage(page));
}

async function column(page: string, selector: string, plan: Partial<FieldPlan> = {}) {
  return (await extract(page, { ...plan, fields: { field: [selector] } })).rows.map(([value]) => value);
}

test("the first alternative with text wins, and an empty match differs from none", async () => {
  const fields = { a: ["h3", "h1", "//h2", "p"], b: ["h1", "h3"], c: ["h3", "//h4"] };
  expect(await extract("<h1> </h1><h2>Two</h2><p>Text", { fields })).toEqual({ rows: [["Two", "", null]] });
});

test("a match inside another is not repeated, unless the outer one doesn't show it", async () => {
  expect(await column("<div>a<div>b</div><div hidden>c</div></div>", "div")).toEqual(["a b c"]);
});

test("html gives the markup of elements and escapes text", async () => {
  const page = "<p class=x>a &amp; <b>b</b><noscript><i>&lt;</i></noscript></p><p>c<aside>ad</aside>";
  expect(await column(page, "//p", { html: true })).toEqual([
    '<p class="x">a &amp; <b>b</b><noscript><i>&lt;</i></noscript></p> <p>c</p>',
  ]);
  expect(await column(page, "p::text", { html: true, split: true })).toEqual(["a &amp; ", "c"]);
});

describe("split", () => {
  const fields = { title: ["h2"], teaser: ["//p"], tag: [".tag"] };

  test("pairs the matches, keeping the place of an empty one", async () => {
    expect(await extract("<h2>A</h2><p></p><h2>B</h2><p>b", { fields, split: true })).toEqual({
      rows: [
        ["A", "", null],
        ["B", "b", null],
      ],
    });
  });

  test("reports counts that disagree", async () => {
    expect(await extract("<h2>A</h2><h2>B</h2><p>b", { fields, split: true })).toEqual({
      rows: [
        ["A", "b", null],
        ["B", null, null],
      ],
      uneven: { title: 2, teaser: 1, tag: 0 },
    });
  });

  test("gives one empty row where nothing matches", async () => {
    expect(await extract("", { fields, split: true })).toEqual({ rows: [[null, null, null]] });
  });

  test("makes no rows of indentation", async () => {
    expect(await column("<ul>\n<li>a</li>\n<li>b</li>\n</ul>", "//ul//text()", { split: true })).toEqual(["a", "b"]);
  });
});

describe.each(["article", "//article"])("each %s", (each) => {
  const page = `<main><h2>Site</h2><p>intro</p>
    <article id=one><h2>A</h2></article><small>first</small>
    <article id=two><h2>B</h2><p>b</p><p><a href=/c>c</a></p></article><small>second</small></main>`;

  test.each([
    ["h2", ["A", "B"]],
    ["//h2", ["A", "B"]],
    ["./h2", ["A", "B"]],
    ["> h2", ["A", "B"]],
    [":scope > p", [null, "b c"]],
    ["//article/h2", ["A", "B"]],
    ["main article h2", ["A", "B"]],
    ["(//p)[1]", [null, "b"]],
    ["//h2 | //a", ["A", "B c"]],
    ["count(//p)", ["0", "2"]],
    ["concat(//h2, '/', @id)", ["A/one", "B/two"]],
    [".", ["A", "B b c"]],
    [":scope", ["A", "B b c"]],
    ["@id", ["one", "two"]],
    ["::attr(id)", ["one", "two"]],
    ["::attr(href)", [null, "/c"]],
    ["article::attr(id)", ["one", "two"]],
    ["//article/@id", ["one", "two"]],
    ["following-sibling::small[1]", ["first", "second"]],
    ["+ small", ["first", "second"]],
    ["~ small", ["first second", "second"]],
    ["ancestor::main/h2", ["Site", "Site"]],
  ])("looks %s up from the container", async (selector, expected) => {
    expect(await column(page, selector, { each })).toEqual(expected);
  });

  test("gives no row without a container", async () => {
    expect(await column("<h2>A</h2>", "h2", { each })).toEqual([]);
  });
});

test.each(["div", "//div", "(//div)[1]"])("a container doesn't stand in for the %s that it lacks", async (selector) => {
  const page = "<div class=card>A<div>a</div></div><div class=card>B</div>";
  expect(await column(page, selector, { each: ".card" })).toEqual(["a", null]);
});

test("each container takes its own alternative", async () => {
  const { rows } = await extract("<li><b>a</b><li><i>b</i>", { each: "li", fields: { name: ["b", "//i"] } });
  expect(rows).toEqual([["a"], ["b"]]);
});

describe("drop", () => {
  const page = "<div id=d>a<aside><p>ad</p></aside>b<sup>1</sup>c<p>d</p></div>";

  test.each(["div", "//div", "//div//text()", "string(//div)"])("hides its matches from %s", async (selector) => {
    expect(await column(page, selector, { drop: ["aside", "//sup", "div > p"] })).toEqual(["a bc"]);
  });

  test("removes attributes and text too", async () => {
    const drop = ["aside, sup", "//@id", "p::text"];
    expect(await column(page, "div", { drop, html: true })).toEqual(["<div>a bc<p></p></div>"]);
  });

  test("of everything leaves an empty page", async () => {
    expect(await column(page, "//div", { drop: ["html"] })).toEqual([null]);
  });
});

describe("limits", () => {
  test.each(["p", "//p[. = 'x']"])("%s reads a page nested almost to the limit", async (selector) => {
    expect(await column(`${"<div>".repeat(1997)}<p>x`, selector)).toEqual(["x"]);
    expect(await column(`<p>${"<b>".repeat(1997)}x`, selector, { html: true })).toEqual([expect.stringMatching(/>x</)]);
  });

  test.each([
    ["deep", "<div>".repeat(500_000)],
    ["deep", "<form><div></form>".repeat(1500)],
    ["deep", "<template>".repeat(5000)],
    ["attributes", `<p ${Array.from({ length: 50_000 }, (_, n) => `a${n}`).join(" ")}>`],
    ["attributes", Array.from({ length: 5000 }, (_, n) => `<body a${n}>`).join("")],
    [
      "1,000,000 elements",
      `<p>${Array.from({ length: 100 }, (_, n) => `<b id=${n}>`).join("")}${"<p>x".repeat(20_000)}`,
    ],
  ])("a page past the limit (%s) is refused, and the next is read", async (word, page) => {
    const read = await compileFields({ fields: { text: ["//p"] } });
    expect(() => read(parsePage(page))).toThrow(
      expect.objectContaining({ name: LimitError.name, message: expect.stringContaining(word) }),
    );
    expect(read(parsePage("<p>x")).rows).toEqual([["x"]]);
  });

  test("no page stays in libxml2's memory", async () => {
    const read = await compileFields({ fields: { text: ["//p[. = ..]"] }, drop: ["//i[. = ..]"] });
    diag.configure({ enabled: true });
    onTestFinished(() => diag.configure({ enabled: false }));
    read(parsePage("<p>x<i>y"));
    expect(diag.report()).toEqual({});
  });
});

test("XPath and CSS agree on any tag soup", async () => {
  const pairs = [
    ["p", "//p"],
    ["b::text", "//b/text()"],
    ["div ::text", "//div//text()"],
    ["a::attr(x)", "//a/@x"],
    ["table > tr", "//table/tr"],
  ];
  const plans = [{}, { split: true }, { each: "div" }, { drop: ["i", "//td"] }];
  const piece = fc.constantFrom(
    ..."p b i a div table tr td svg template script select x:y frameset"
      .split(" ")
      .flatMap((tag) => [`<${tag}>`, `</${tag}>`]),
    ...[
      "<a x='&#1;<'>",
      "<a É é>",
      "<!-- -- -->",
      "<!--->",
      "<?x>",
      "<![CDATA[x]]>",
      "text",
      " ",
      "\0",
      "\f",
      "&#13;",
      "\udc00",
    ],
  );
  const read = (side: number) => {
    const fields = Object.fromEntries(pairs.map((pair, index) => [`f${index}`, pair.slice(side, side + 1)]));
    return Promise.all(plans.map((plan) => compileFields({ ...plan, fields: { ...fields, all: ["//*[. = @*]"] } })));
  };
  const [css, xpath] = [await read(0), await read(1)];
  const agree = fc.property(fc.array(piece, { maxLength: 30, size: "max" }), (pieces) => {
    const page = pieces.join("");
    expect(xpath.map((each) => each(parsePage(page)))).toEqual(css.map((each) => each(parsePage(page))));
  });
  fc.assert(agree, { seed: 1, numRuns: 300 });
});

test("libxml2 is loaded only for an XPath that needs it", () => {
  const script = `
    const { register } = await import("node:module");
    register("data:text/javascript," + encodeURIComponent(
      "export const resolve = (name, context, next) => next(name.replace('libxml2-wasm', 'absent'), context);"));
    const { compileFields } = await import(process.argv[1]);
    for (const xpath of ["//p[@id = 'a']/text()", "//p[. = ../h1]"]) {
      console.log(await compileFields({ fields: { field: [xpath] } }).then(() => "compiled", (error) => error.message));
    }`;
  const module = new URL("../../../../dist/formats/html/fields/extract.js", import.meta.url).href;
  const printed = execFileSync(process.execPath, ["--input-type=module", "-e", script, module], { encoding: "utf8" });
  expect(printed).toMatch(/^compiled\n.*Cannot find package 'absent'/);
});
