import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { FEATURES } from "../../../../dist/formats/html/article/main-text/features.js";
import { readArticle } from "../../../../dist/formats/html/article.js";
import { parsePage } from "../../../../dist/formats/html/tree.js";

const textOf = (page: string) => readArticle(parsePage(page), { url: "https://news.example/bridge" }).text;
const inTags = (tag: string, texts: string[]) => texts.map((text) => `<${tag}>${text}</${tag}>`).join("");

const STORY = [
  "The council voted on Tuesday to rebuild the old bridge, after a year of debate about its cost and about who should pay.",
  "Work starts in spring, and the ferry will run until it ends. Engineers expect that to take two years, if the river allows.",
  "Shopkeepers on the north bank, who had asked for a tunnel, said that they would not go to court over the decision.",
];
const [FIRST, SECOND, THIRD] = STORY;
const WHOLE = STORY.join("\n\n");
const HEAD = "<title>Bridge to be rebuilt</title>";
const MENU = ["Home", "World", "Sport", "Weather", "Letters"].map((name) => `<a href="/${name}">${name}</a>`);
const article = (body: string) => `${HEAD}<article><h1>Bridge to be rebuilt</h1>${body}</article>`;
const amid = (part: string) => article(`<p>${FIRST}</p><p>${SECOND}</p>${part}<p>${THIRD}</p>`);
const around = (part: string) => [FIRST, SECOND, part, THIRD].join("\n\n");

test("the model was fitted to today's features", () => {
  const model = JSON.parse(readFileSync("dist/formats/html/article/main-text/model.json", "utf8"));
  expect(model.features).toEqual(FEATURES.map(({ name }) => name));
});

test("menus, sidebars, comments and the footer are left out, though the comments are longer than the story", () => {
  const comments = Array.from({ length: 12 }, (_, n) => {
    return `<li class="comment"><b>Reader ${n}</b><p>I have crossed that bridge for ${n + 2} years, and I cannot see why anybody would want to spend so much on it now.</p>`;
  });
  const page = `<nav>${MENU.join(" ")}</nav>${article(inTags("p", STORY))}
    <div id="comments"><h2>12 comments</h2><ol>${comments.join("")}</ol></div>
    <aside><h3>Most read</h3><ul>${inTags("li", MENU)}</ul></aside>
    <footer><p>© 2020 The Daily Example. All rights reserved.</p></footer>`;
  expect(textOf(page)).toBe(WHOLE);
});

test("a page laid out in a table has its paragraphs parted at two line breaks", () => {
  const page = `${HEAD}<table><tr><td colspan=2><img src=logo.gif><tr><td width=120><font size=2>${MENU.join("<br>")}</font>
    <td><font size=4><b>Bridge to be rebuilt</b></font><br><br><font face=Arial><a name=top>${STORY.join("<br>\n<br>")}</font>
    <tr><td colspan=2><font size=1>Copyright 1998 The Daily Example | <a href=mailto:a@news.example>Webmaster</a></font></table>`;
  expect(textOf(page)).toBe(WHOLE);
});

test.each([
  [
    "Japanese",
    [
      "市議会は火曜日、古い橋を架け替えることを決めた。費用をめぐる議論は一年続いた。",
      "工事は春に始まり、終わるまでは渡し船が運航される。",
    ],
  ],
  [
    "Thai",
    [
      "สภาเมืองลงมติเมื่อวันอังคารให้สร้างสะพานเก่าขึ้นใหม่ หลังจากถกเถียงกันเรื่องค่าใช้จ่ายมานานหนึ่งปี",
      "งานจะเริ่มในฤดูใบไม้ผลิ และเรือข้ามฟากจะให้บริการจนกว่างานจะแล้วเสร็จ",
    ],
  ],
  [
    "Arabic",
    [
      "صوّت المجلس يوم الثلاثاء على إعادة بناء الجسر القديم، بعد عام من النقاش حول التكلفة.",
      "يبدأ العمل في الربيع، وستعمل العبّارة حتى انتهائه، بحسب ما قال المهندسون.",
    ],
  ],
])("a story in %s is found without any class to go by", (_, story) => {
  const page = `<div>${inTags("div", MENU)}</div><div>${inTags("p", story)}</div><div>© 2020 ${MENU.join(" | ")}</div>`;
  expect(textOf(page)).toBe(story.join("\n\n"));
});

test.each([
  ["a subheading", "<h2>What comes next</h2>", "What comes next"],
  ["a list", "<ul><li>New piers<li>A wider deck</ul>", "New piers\n\nA wider deck"],
  ["a table", "<table><tr><th>Year<th>Cost<tr><td>2021<td>4</table>", "Year\tCost\n\n2021\t4"],
  ["a table with links", "<table><tr><td>Cost<td><a href=/c>4</a></table>", "Cost\t4"],
  ["a verse", "<p>The river runs,<br>the bridge stands still.</p>", "The river runs,\nthe bridge stands still."],
  ["code", "<pre>if (open) {\n  cross();\n}</pre>", "if (open) {\n  cross();\n}"],
  [
    "a sentence that is mostly a link",
    "<p>More than <a href=/x>a hundred people came to the vote</a>.</p>",
    "More than a hundred people came to the vote.",
  ],
  [
    "a credit after a sentence",
    "<p>Мост построят заново, решил совет. Foto: Ada.</p>",
    "Мост построят заново, решил совет. Foto: Ada.",
  ],
  ["inline markup", "<p>It is <b>un</b>safe, <a href=/x>they</a> say.</p>", "It is unsafe, they say."],
])("%s in a story keeps its place and its shape", (_, part, text) => {
  expect(textOf(amid(part))).toBe(around(text));
});

test.each([
  [
    "a caption",
    "<figure><img src=a.jpg><figcaption>The bridge, seen from the north bank in May.</figcaption></figure>",
  ],
  ["hidden text", "<p hidden>The mayor has resigned, and the council will meet again on Friday.</p>"],
  ["a row of buttons", '<div class="share"><a href=/f>Facebook</a> <a href=/t>Twitter</a></div>'],
  ["a pointer to another story", "<p>Lue myös: <a href=/f>Lautta myytiin uudelle omistajalle viime viikolla</a></p>"],
  ["a picture's credit", "<p>Photo: Ada Byron, for the council.</p>"],
  [
    "a note on the author",
    `<div class="author-bio"><p>Ada Byron has written on bridges, ferries and tunnels since 1998. She lives on the north bank, by the old mill.</p></div>`,
  ],
  ["a label whose links are left out", "<p>Further reading:</p><nav><a href=/f>The ferry</a></nav>"],
  ["a repeated passage", `<blockquote>${FIRST}</blockquote>`],
])("%s in a story is left out", (_, part) => {
  expect(textOf(amid(part))).toBe(WHOLE);
});

test("a story that adverts cut up is whole, in a wrapper whose class says sidebar", () => {
  const parts = STORY.map((text) => `<div class="part"><div><p>${text}</p></div></div>`);
  const page = `<div class="sidebar-layout">${article(parts.join('<div class="ad">Advertisement</div>'))}</div>`;
  expect(textOf(page)).toBe(WHOLE);
});

test("further stories under the page's own are left out", () => {
  const other = `<article><h2>Ferry sold</h2><p>${"The ferry has a new owner, who will keep its crew. ".repeat(20)}</p></article>`;
  expect(textOf(article(inTags("p", STORY)) + other)).toBe(WHOLE);
});

test("a story for browsers without scripts is read where the page shows no other", () => {
  const long = STORY.map((text) => `${text} ${text}`);
  expect(textOf(article(`<noscript>${inTags("p", long)}</noscript>`))).toBe(long.join("\n\n"));
  expect(textOf(amid("<noscript><p>Please turn on scripts to see the map.</p></noscript>"))).toBe(WHOLE);
});

test("a page of a few lines gives them all, and a page of only a menu gives nothing", () => {
  expect(textOf(`<nav>${MENU.join(" ")}</nav><p>Closed today.</p>`)).toBe("Closed today.");
  expect(textOf("<p>One.<p>Two.<p>Three.")).toBe("One.\n\nTwo.\n\nThree.");
  expect(textOf("<nav>Start</nav><footer>Imprint</footer>")).toBeNull();
  expect(textOf(`<nav><ul>${inTags("li", MENU)}</ul></nav>`)).toBeNull();
});

const SETTINGS: Record<string, (texts: string[]) => string> = {
  body: (texts) => texts.join("<br><br>"),
  cells: (texts) => `<table>${texts.map((text) => `<tr><td>${text}`).join("")}</table>`,
  font: (texts) => `<font size=1>${texts.join("<p>")}</font>`,
  pre: (texts) => `<pre>${texts.join("\n\n")}</pre>`,
  form: (texts) => `<form>${inTags("div", texts)}</form>`,
};
const SURROUNDINGS: Record<string, (content: string) => string> = {
  nothing: (content) => content,
  "a menu at the side": (content) => `<table><tr><td>${MENU.join("<br>")}<td>${content}</table>`,
  "a menu on the line above": (content) => `${MENU.join(" | ")}<br>${content}`,
  "a menu on the line below": (content) => `${content}<br>${MENU.join(" | ")}`,
  "a search form": (content) => `<form>Search <input name=q></form>${content}`,
};

test.each([
  ["English", [`${FIRST} ${SECOND}`, "Tel. 0113 496 0000"]],
  [
    "Japanese",
    [
      "市議会は火曜日、古い橋を架け替えることを決めた。費用をめぐる議論は一年続いた。工事は春に始まり、終わるまでは渡し船が運航される。",
      "詳しくは後日。",
    ],
  ],
  ["Thai", ["สภาเมืองลงมติเมื่อวันอังคารให้สร้างสะพานเก่าขึ้นใหม่ หลังจากถกเถียงกันเรื่องค่าใช้จ่ายมานานหนึ่งปี", "งานจะเริ่มในฤดูใบไม้ผลิ"]],
])("a short page in %s gives all its text and no navigation, however it is set", (_, texts) => {
  for (const [setting, set] of Object.entries(SETTINGS)) {
    for (const [name, surround] of Object.entries(SURROUNDINGS)) {
      expect(textOf(surround(set(texts))), `in ${setting}, with ${name}`).toBe(texts.join("\n\n"));
    }
  }
});

test("a short post comes without the blog's motto and the prose in its sidebar", () => {
  const page = `<header><p>Notes from the river bank, since 1998.</p></header>${article(inTags("p", STORY))}
    <div id=sidebar><div class=widget><p>${"I keep bees, and write about the town when it rains. ".repeat(9)}</p></div></div>`;
  expect(textOf(page)).toBe(WHOLE);
});

test("a story under a long lead is kept, though its box has a class that speaks of comments", () => {
  const lead = "After a year of debate the town is to have a new bridge, and the ferry two more years of work. "
    .repeat(3)
    .trim();
  const page = article(`<p class=lead>${lead}</p><div class="article-body comments-open">${inTags("p", STORY)}</div>`);
  expect(textOf(page)).toBe(`${lead}\n\n${WHOLE}`);
});

test("a front page gives the prose of each of its boxes", () => {
  const boxes = STORY.map((text, n) => {
    return `<td><div class="box box${"abc"[n]}"><ul>${inTags("li", MENU)}</ul><div>${text}</div></div>`;
  });
  expect(textOf(`<table><tr>${boxes.join("")}</table>`)).toBe(WHOLE);
});

test("a lead is kept, though its box is called a teaser", () => {
  const lead = "After a year of debate the town is to have a new bridge, and the ferry two more years of work.";
  expect(textOf(article(`<header><p class=teaser>${lead}</p></header><div>${inTags("p", STORY)}</div>`))).toBe(
    `${lead}\n\n${WHOLE}`,
  );
});

test("a page of very many paragraphs, deeply nested, is read whole", () => {
  const lines = Array.from(
    { length: 20_000 },
    (_, n) => `On day ${n} the river rose again, and the ferry stayed at its pier.`,
  );
  expect(textOf("<div>".repeat(100) + inTags("p", lines))?.split("\n\n")).toEqual(lines);
});

test("a first line that only gives the day of publication is left out, unless it is one of several dates", () => {
  const dated = (line: string, more = "") =>
    textOf(`<meta property="article:published_time" content="2020-09-04">${article(`<p>${line}<p>${FIRST}${more}`)}`);
  for (const line of ["2020-09-04", "September 4, 2020", "4. September 2020, 10:30"]) expect(dated(line)).toBe(FIRST);
  for (const line of ["1944-06-06", "2020-09-04 was wet."]) expect(dated(line)).toBe(`${line}\n\n${FIRST}`);
  expect(dated("2020-09-04", `<p>2020-09-03<p>${SECOND}`)).toMatch(/^2020-09-04\n\n.*\n\n2020-09-03/);
});
