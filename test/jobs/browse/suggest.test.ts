import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { elementsIn, parsePage } from "../../../dist/formats/html/tree.js";
import { browse } from "../../../dist/jobs/browse/browse.js";
import { selectorThreads } from "../../../dist/jobs/browse/selector-threads.js";
import { alternative, suggest } from "../../../dist/jobs/browse/suggest/suggest.js";
import { valuesIn } from "../../../dist/jobs/browse/trial.js";
import { fileOf } from "../../view/served.js";

// Starting a thread takes longer than a test, so all share the same.
const selectors = selectorThreads();
afterAll(() => selectors.close());

const ALL = { scope: "all", url: "" };
const refTo = (number) => ({ url: `https://a.example/news/${number}`, at: "2016" });

async function site(bodies) {
  const browsing = await browse([fileOf(bodies.map((body, number) => ({ url: refTo(number).url, body })))], {});
  onTestFinished(browsing.close);
  return { ...browsing.sourceOf(), selectors };
}

/** What is suggested for the element that has the attribute `data-pick`, in the first of a site's pages. */
async function suggestions(given, more = {}) {
  const bodies = [given].flat();
  const element = elementsIn(parsePage(bodies[0])).findIndex(({ attrs }) =>
    attrs.some(({ name }) => name === "data-pick"),
  );
  return suggest(await site(bodies), refTo(0), { element, ...more }, ALL);
}

const best = async (bodies, more = {}) => (await suggestions(bodies, more))[0].selector;

/** What the best suggestion gives in each of the pages. */
async function valuesOf(pages) {
  const [source, draft] = [await site(pages), { ...ALL, fields: [`value=${await best(pages)}`], optional: [] }];
  return Promise.all(pages.map(async (_, number) => (await valuesIn(source, refTo(number), draft))[0].value));
}

const sentence = (subject) =>
  `The ${subject} was discussed at length by the council, which then put off its vote until May. `;
const prose = (subject, attributes = "") => `<p ${attributes}>${sentence(subject).repeat(3)}</p>`;
const MENU = '<nav><ul><li><a href="/">Home</a><li><a href="/news">News</a><li><a href="/about">About</a></ul></nav>';
const story = (inside, after = "") =>
  `<title>The bridge</title>${MENU}<article><h1>The bridge</h1>${inside}</article>${after}<footer><p>© The Paper</p></footer>`;

describe("a suggested selector", () => {
  test.each([
    ["names what the element is for", '<b class="x" itemprop="price" data-pick>A</b>', '[itemprop="price"]'],
    [
      "passes over made-up and cosmetic names",
      '<p>A<p id="post-4711" class="css-1x2y3z hJpRRP bold desk" data-pick>B',
      ".desk",
    ],
    [
      "keeps the stem of a hashed name",
      '<div>A</div><div class="Card_price__3xYz1" data-pick>5</div>',
      '[class*="Card_price"]',
    ],
    [
      "leans on what encloses it",
      '<div class="ad"><h2>A</h2></div><div class="story"><div><h2 data-pick>B</h2></div></div>',
      ".story h2",
    ],
    ["goes by a value's label", "<dl><dt>Size<dd>3<dt>Price:<dd data-pick>5</dl>", 'dt:contains("Price") + dd'],
    [
      "counts places only as a last resort",
      '<table class="facts"><tr><td>A<td data-pick>B</table>',
      ".facts > tbody > tr > td:nth-of-type(2)",
    ],
    ["takes every tag", `${MENU}<div class="tags"><a href="/a" data-pick>a</a> <a href="/b">b</a></div>`, ".tags a"],
    ["takes an image's address", '<img class="lead" src="a.png" data-pick>', ".lead::link"],
    ["holds no name that would need escaping", `<p>A</p><h1 class="a'b md:x $(y)" data-pick>B</h1>`, "h1"],
  ])("%s", async (_, body, selector) => expect(await best(body)).toBe(selector));

  test("is the one that holds in the site's other pages, and says in how many", async () => {
    const page = (classes, mark = "") => `<span class="${classes}" ${mark}>£5</span><span>Free delivery</span>`;
    const [first] = await suggestions([page("offer price", "data-pick"), page("price"), page("price"), "<p>About us"]);
    expect(first).toMatchObject({ selector: ".price", holds: 2, tried: 3 });
  });

  test("gives nothing, and not its neighbour, where a labelled value is missing", async () => {
    const facts = (second) => `<table class="facts"><tr><th>Size<td>3<tr>${second}</table>`;
    const pages = [facts("<th>Price<td data-pick>5"), facts("<th>Weight<td>7"), facts("<th>Weight<td>9")];
    expect(await valuesOf(pages)).toEqual(["5", null, null]);
  });

  test("offers a link's absolute address", async () => {
    const offered = await suggestions('<h2><a href="../a" data-pick>Headline</a></h2>');
    expect(offered.find(({ means }) => means === "link").value).toBe("https://a.example/a");
  });
});

describe("a click on the first paragraph", () => {
  const byline = '<p class="byline">By Ada Byron</p>';

  test.each([
    [
      "leaves out the byline",
      story(byline + prose("a", "data-pick") + prose("b") + prose("c")),
      "article p:not(.byline)",
    ],
    [
      "takes more than a paragraph that has a name of its own",
      story(`${byline}<div class="body">${prose("a", 'class="intro" data-pick')}${prose("b")}${prose("c")}</div>`),
      ".body p",
    ],
    [
      "joins a lead to the body below it",
      story(
        `<div class="lead" data-pick>${sentence("a")}</div>${byline}<div class="body">${prose("b")}${prose("c")}</div>`,
      ),
      ".lead, .body p",
    ],
    [
      "may fall on bold type",
      story(
        `${byline}<div class="body"><p><b data-pick>LONDON</b> ${sentence("a")}</p>${prose("b")}${prose("c")}</div>`,
      ),
      ".body p",
    ],
  ])("%s", async (_, body, selector) => expect(await best(body)).toBe(selector));

  test.each([
    ["after the headline", "<p>By Ada Byron</p>"],
    ["that holds a marked link", '<img src="a.png"><p>By <a rel="author" href="/ada">Ada Byron</a></p>'],
  ])("leaves out a byline with no name, %s", async (_, unnamed) => {
    const [first, second] = ["The council met on Monday, and came to no decision at all.", sentence("vote").trim()];
    const page = `<h1>The bridge</h1>${unnamed}<p data-pick>${first}</p><p>${second}</p>`;
    expect(await valuesOf([page])).toEqual([`${first} ${second}`]);
  });

  test("takes the lists, and leaves the comments, that only other pages have", async () => {
    const list = `<ul>${["x", "y", "z"].map((subject) => `<li>${sentence(subject)}`).join("")}</ul>`;
    const comments = `<div class="comments"><h3>Comments</h3>${prose("reply").repeat(2)}</div>`;
    const page = (first, more = "", after = "") =>
      story(`<div class="body">${first}${more}${prose("b")}${prose("c")}</div>${after}`);
    const pages = [page(prose("a", "data-pick")), page(prose("d"), list, comments)];
    const [, value] = await valuesOf(pages);
    expect(value).toContain("The y was");
    expect(value).not.toContain("reply");
  });

  test("leaves out a byline that only other pages have", async () => {
    const page = (first) => story(`<div class="body">${first}${prose("b")}${prose("c")}</div>`);
    expect(await best([page(prose("a", "data-pick")), page(byline + prose("d"))])).toBe(".body p:not(.byline)");
  });

  test("gives that paragraph alone on request", async () => {
    const offered = await suggestions(story(prose("a", 'class="intro" data-pick') + prose("b") + prose("c")));
    expect(offered.find(({ means }) => means === "one").selector).toBe(".intro");
  });
});

describe("a click on a byline", () => {
  const author = (name, mark = "") => `<a href="/author/${name[0]}" ${mark}>${name}</a>`;
  const post = (names, after = "") => story(`<div class="byline">By ${names}</div>${prose("a")}${prose("b")}`, after);

  test("keeps co-authors", async () => {
    const pages = [
      post(`${author("Ada Byron", "data-pick")} and ${author("Mary Shelley")}`),
      post(author("Jane Austen")),
    ];
    expect(await valuesOf(pages)).toEqual(["Ada Byron Mary Shelley", "Jane Austen"]);
  });

  test("keeps co-authors who have no link, in other pages", async () => {
    const pages = [post(author("Ada Byron", "data-pick")), post(`${author("Jane Austen")} and Mary Shelley`)];
    expect((await valuesOf(pages))[1]).toContain("Mary Shelley");
  });

  test("never takes a short story for its byline, though only that would hold in all pages", async () => {
    const page = (name, mark) =>
      story(`<p class="${name}">By ${author("Ada Byron", mark)}</p><p>It is open.</p><p>All are glad.</p>`);
    const [value] = await valuesOf([page("byline", "data-pick"), page("byline"), page("writer"), page("writer")]);
    expect(value).toMatch(/^(By )?Ada Byron$/);
  });

  test("with no mark gives that name, and not the text around it", async () => {
    const item = (name, mark = "") =>
      `<div class="post"><h2>A post</h2><div><span ${mark}>${name}</span> <span>2020-01-01</span></div><p>${sentence("a")}</p></div>`;
    expect(await valuesOf([item("Ada Byron", "data-pick") + item("Tom Paine")])).toEqual(["Ada Byron"]);
  });

  test("takes no author of another post", async () => {
    const next = `<article><h2>The next story, which is about the harbour</h2><div class="byline">By ${author("Tom Paine")}</div></article>`;
    const pages = [post(author("Ada Byron", "data-pick")), post(author("Jane Austen"), next)];
    expect(await valuesOf(pages)).toEqual(["Ada Byron", "Jane Austen"]);
  });
});

describe("a pick for the rows", () => {
  const three = (make) =>
    ["data-pick", "", ""].map((mark, number) => make(`<a href="/${number}" ${mark}>Story ${number}</a>`)).join("");

  test.each([
    ["a teaser's link", MENU + three((link) => `<div class="teaser"><h2>${link}</h2><p>More</p></div>`), ".teaser"],
    [
      "a link in a teaser's header",
      three((link) => `<article><header><h2>${link}</h2><p>May</p></header><p>More</p></article>`),
      "article",
    ],
    ["a headline with nothing around it", MENU + three((link) => `<h2>${link}</h2><p>More</p>`), "h2"],
    ["a plain list beside a menu", `${MENU}<ul class="stories">${three((link) => `<li>${link}`)}</ul>`, ".stories li"],
    [
      "a card in a column",
      three((link) => `<div class="col-4"><div class="card"><h3>${link}</h3><p>More</p></div></div>`),
      ".card",
    ],
    [
      "a table's cell",
      `<table><thead><tr><th>A<th>B<tbody>${three((link) => `<tr><td>${link}<td>1`)}</table>`,
      "tbody tr",
    ],
    [
      "a cell below a row of headers",
      `<table><tr><th>A<th>B${three((link) => `<tr><td>${link}<td>1`)}</table>`,
      "tr:has(> td)",
    ],
    [
      "a teaser that is one link, beside a menu with no name",
      `<div><a href="/">Home</a><a href="/about">About</a></div><div>${three((link) => link.replace(/Story \d/, "<h3>$&</h3><p>More</p>"))}</div>`,
      "a:has(> h3)",
    ],
  ])("is for all of its kind, from %s", async (_, body, selector) => {
    expect((await suggestions(body, { container: 1 }))[0]).toMatchObject({ selector, matches: 3 });
  });

  test("is followed by fields from the inside of one, or on request from outside", async () => {
    const cards = (top, inner) =>
      `<h1 ${top}>Top</h1><h2>Top</h2><div class="card"><h2 ${inner}>A</h2></div><div class="card"><h2>B</h2></div>`;
    expect(await best(cards("", "data-pick"), { each: ".card" })).toBe("h2");
    await expect(best(cards("data-pick", ""), { each: ".card" })).rejects.toThrow(/outside/);
    expect(await best(cards("data-pick", ""), { each: ".card", anywhere: 1 })).toBe("ancestor::html//h1");
  });
});

describe("the alternative where a field stops matching", () => {
  const body = prose("a") + prose("b") + prose("c");

  async function proposed(before, after, { selector, container = false }) {
    const field = { selectors: [selector], container };
    return (await alternative(await site([before, after]), field, refTo(0), refTo(1), ALL))?.selector ?? null;
  }

  test.each([
    [
      "the text",
      ".old p",
      story(`<div class="old">${body}</div>`),
      story(`<p class="byline">By Ada Byron</p><div class="new">${body}</div>`),
      ".new p",
    ],
    [
      "the byline",
      ".byline",
      story(`<p class="byline">By Ada Byron</p>${body}`),
      story(`<span class="writer">Mary Shelley</span>${body}`),
      ".writer",
    ],
    [
      "a byline that a script now fills",
      ".byline",
      story(`<p class="byline">By Ada Byron</p>${body}`),
      `<meta name="author" content="Mary Shelley">${story(`<p class="byline"></p>${body}`)}`,
      'meta[name="author"]::attr(content)',
    ],
    [
      "a byline that has moved to a name with no meaning",
      ".byline",
      story(`<p class="byline">By Ada Byron</p>${body}`),
      story(`<p class="byline"></p><span class="who">Mary Shelley</span>${body}`),
      ".who",
    ],
    [
      "no byline, where only the headline looks like one",
      ".byline",
      story(`<p class="byline">By Ada Byron 2020</p>${body}`),
      "<title>All the news 2020</title><h1>All the news 2020</h1>",
      null,
    ],
    ["a price", ".price", '<p>Tea<p class="price">£5.20', '<p>Coffee</p><b class="amount">£7.10</b>', ".amount"],
    [
      "a link",
      ".more::link",
      '<a class="more" href="/a">Read on</a>',
      '<a href="/">Home</a><a class="next" href="/b">Read on</a>',
      ".next::link",
    ],
    ["nothing, if it has gone", ".price", '<p>Tea<p class="price">£5.20', "<p>Sold out, and not coming back", null],
  ])("is found for %s", async (_, selector, before, after, expected) => {
    expect(await proposed(before, after, { selector })).toBe(expected);
  });

  test("is found for the rows", async () => {
    const list = (name) => MENU + `<div class="${name}"><h2>A story</h2><p>More</p></div>`.repeat(3);
    expect(await proposed(list("teaser"), list("news-teaser"), { selector: ".teaser", container: 1 })).toBe(
      ".news-teaser",
    );
  });
});
