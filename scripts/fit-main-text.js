// `node scripts/fit-main-text.js FOLDER`, after a build, fits the model of `--article`'s main text to the labelled pages
// in FOLDER (see bench/articles/sets.js), and writes it into src/. First it prints the scores on a third of the sites,
// of a model that was fitted without them, and on the half of those that no rule was tuned on.
import { writeFileSync } from "node:fs";
import { bodiesScore, isHeldOut, isUntuned, labelledPages, passagesScore } from "../bench/articles/sets.js";
import { Declarations } from "../dist/formats/html/article/declarations.js";
import { FEATURES, featuresOf } from "../dist/formats/html/article/main-text/features.js";
import { layoutOf } from "../dist/formats/html/article/main-text/layout.js";
import { StoryMap } from "../dist/formats/html/article/main-text/story-map.js";
import { compileTrees } from "../dist/formats/html/article/main-text/trees.js";
import { mainText } from "../dist/formats/html/article/main-text.js";
import { Outline } from "../dist/formats/html/article/outline.js";
import { hintsOf, readArticle } from "../dist/formats/html/article.js";
import { parsePage } from "../dist/formats/html/tree.js";
import { fitTrees } from "./main-text/boosting.js";
import { examplesOf } from "./main-text/examples.js";

const MODEL = new URL("../src/formats/html/article/main-text/model.json", import.meta.url);
const BARE_WEIGHT = 0.4;

/**
 * The labelled pages are recent, but old pages have no telling classes, and often no `<p>`, heading or useful title. So
 * each page is also learnt without its classes, and in turn without the rest.
 */
function bareMap(body, { title }, turn) {
  const layout = layoutOf(body);
  for (const box of layout.boxes) {
    box.roles = {};
    box.markup = box.tag;
    if (turn % 2 === 1 && /^(p|h\d)$/.test(box.blockTag)) box.blockTag = turn % 4 === 1 ? "td" : "div";
  }
  return new StoryMap(layout, { title: turn % 3 === 0 ? "" : title, description: "" });
}

function examplesIn(body, hints, label, turn) {
  const map = new StoryMap(layoutOf(body), hints);
  const examples = examplesOf(map.paragraphs, label);
  const measured = (page, share) =>
    examples.map(({ index, isMain, weight }) => {
      return { features: featuresOf(page.paragraphs[index], page), isMain, weight: weight * share };
    });
  return [...measured(map, 1), ...measured(bareMap(body, hints, turn), BARE_WEIGHT)];
}

async function readPages(folder) {
  const pages = [];
  for (const set of ["passages", "bodies"]) {
    for await (const { html, ...label } of labelledPages(folder, set)) {
      const document = parsePage(html);
      const hints = hintsOf(readArticle(document, label).title ?? "", new Declarations(document, label.url));
      const outline = new Outline(document);
      const { body } = outline;
      const examples = body ? examplesIn(body, hints, label, pages.length) : [];
      pages.push({ set, label, hints, examples, heldOut: isHeldOut(label) ? outline : undefined });
    }
  }
  return pages;
}

const directions = FEATURES.map(({ direction }) => direction);
const fittedTo = (pages) =>
  fitTrees(
    pages.flatMap(({ examples }) => examples),
    directions,
  );

const [folder] = process.argv.slice(2);
if (!folder) {
  console.error("Name the folder of labelled pages: node scripts/fit-main-text.js FOLDER");
  process.exit(2);
}
const pages = await readPages(folder);
const trial = compileTrees(fittedTo(pages.filter(({ heldOut }) => !heldOut)));
for (const [name, score] of Object.entries({ passages: passagesScore, bodies: bodiesScore })) {
  const others = pages.filter(({ set, heldOut }) => set === name && heldOut);
  const results = others.map(({ label, hints, heldOut }) => [label, mainText(heldOut, hints, trial)]);
  const untuned = results.filter(([label]) => isUntuned(label));
  for (const [part, tested] of Object.entries({ "held out": results, "held out and not tuned on": untuned })) {
    const figures = Object.entries(score(tested)).map(([what, value]) => `${what} ${value.toFixed(3)}`);
    console.log(`${name}, ${tested.length} pages ${part}: ${figures.join(", ")}`);
  }
}
const features = JSON.stringify(FEATURES.map(({ name }) => name));
const trees = fittedTo(pages).map((tree) => JSON.stringify(tree));
writeFileSync(MODEL, `{\n"features": ${features},\n"trees": [\n${trees.join(",\n")}\n]\n}\n`);
