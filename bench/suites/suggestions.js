// How well one click on a story's first paragraph gives its whole text, in the app's selector builder.
// No rule is to be made from the misses on the sites that are held out.
// BENCH_ARTICLES names the folder of labelled pages: see ../articles/sets.js.
import { join } from "node:path";
import { isHidden, textOf } from "../../dist/formats/html/text.js";
import { elementsIn, isElement, parsePage } from "../../dist/formats/html/tree.js";
import { scrape, view } from "../../dist/index.js";
import { bodiesScore, isHeldOut, labelledPages, wordsOf } from "../articles/sets.js";

/** The number of the innermost element that shows the label's first paragraph, or else its next one that the page has. */
function firstParagraphOf({ html, text }) {
  const elements = elementsIn(parsePage(html));
  const shown = (element) => !isHidden(element) && (!isElement(element.parentNode) || shown(element.parentNode));
  for (const paragraph of text.split("\n")) {
    const wanted = wordsOf(paragraph).join("");
    const holders = (element) => {
      if (!wordsOf(textOf(element)).join("").includes(wanted)) return [];
      const inner = element.childNodes.filter(isElement).filter(shown).flatMap(holders);
      return inner.length > 0 ? inner : [element];
    };
    const found = wanted ? holders(elements.find(({ tagName }) => tagName === "body")) : [];
    const [nearest] = found.sort((a, b) => textOf(a).length - textOf(b).length);
    if (nearest) return elements.indexOf(nearest);
  }
  return undefined;
}

export default async function suggestions() {
  const folder = process.env.BENCH_ARTICLES;
  if (!folder) {
    console.log("  Not measured: set BENCH_ARTICLES to a folder of labelled pages.");
    return [];
  }
  const file = join(folder, "bodies.warc.gz");
  const app = await view(file);
  const api = async (name, params) => {
    const response = await fetch(`${app.url}api/${name}?${new URLSearchParams(params)}`);
    if (!response.ok) throw new Error((await response.json()).error);
    return response.status === 202 ? api(name, params) : response.json();
  };
  const clicks = [];
  try {
    for await (const label of labelledPages(folder, "bodies")) {
      const element = firstParagraphOf(label);
      const started = performance.now();
      const [best] = element === undefined ? [] : await api("suggest", { url: label.url, at: "2020", element });
      clicks.push({ label, selector: best?.selector, took: performance.now() - started });
    }
  } finally {
    await app.close();
  }
  // A page with no suggestion counts as empty.
  for (const click of clicks.filter(({ selector }) => selector)) {
    const options = { archive: file, at: "2020", within: "any", fields: { text: click.selector }, threads: 1 };
    for await (const { text } of scrape(click.label.url, { ...options, keepGoing: true })) click.text = text;
  }
  const figures = (name, some) =>
    Object.entries(bodiesScore(some.map(({ label, text }) => [label, text ?? ""]))).map(([what, value]) => ({
      what: `${name} (${some.length}): ${what}`,
      value,
      digits: 3,
      least: what === "f1" ? 0.9 : undefined,
    }));
  const median = (numbers) => numbers.sort((a, b) => a - b)[numbers.length >> 1];
  return [
    ...figures("all pages", clicks),
    ...figures(
      "pages tuned on",
      clicks.filter(({ label }) => !isHeldOut(label)),
    ),
    ...figures(
      "pages set aside",
      clicks.filter(({ label }) => isHeldOut(label)),
    ),
    {
      what: "a selector's length, median",
      value: median(clicks.map(({ selector = "" }) => selector.length)),
      digits: 0,
    },
    {
      what: "selectors that count places",
      value: clicks.filter(({ selector }) => /:nth-/.test(selector)).length,
      digits: 0,
    },
    { what: "from the click to the suggestion, median", value: median(clicks.map(({ took }) => took)), unit: "ms" },
  ];
}
