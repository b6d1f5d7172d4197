// Which of a page's links lie inside the elements that some selectors match. The scanner finds the links and the tree
// finds the zones, so each link's tag gets a numbered mark by which the tree tells where it went.
import { randomUUID } from "node:crypto";
import { type CompiledSelector, isNode } from "./fields/matches.js";
import { Selectors } from "./fields/selectors.js";
import type { LinkZone } from "./links/find.js";
import type { EncodedPage } from "./links/markup.js";
import { isText, type Node, parsePage } from "./tree.js";

/** An attribute's name that no page holds. */
const MARK = `link-${randomUUID().slice(-12)}`;
const MARKS = new RegExp(` ${MARK}=(\\d+) `, "g");

function withMarks(source: EncodedPage, nameEnds: number[]): string {
  const { markup } = source;
  const pieces = nameEnds.map((end, link) => `${markup.slice(nameEnds[link - 1] ?? 0, end)} ${MARK}=${link} `);
  return source.decoded(Buffer.from(pieces.join("") + markup.slice(nameEnds.at(-1) ?? 0, markup.length), "latin1"));
}

/** Adds the node and all under it. The scanner finds links in a template, so its content counts. */
function addSubtree(node: Node, nodes: Set<Node>): void {
  if (nodes.has(node)) return;
  nodes.add(node);
  if ("content" in node) addSubtree(node.content, nodes);
  if ("childNodes" in node) for (const child of node.childNodes) addSubtree(child, nodes);
}

/** To the parser, the content of `iframe`, `noframes` and `noembed` is text, so the marks there are still to be taken. */
function takeMarksInText(page: Node, places: Map<number, Node>): void {
  const nodes = new Set<Node>();
  addSubtree(page, nodes);
  for (const node of nodes) {
    if (!isText(node)) continue;
    node.value = node.value.replace(MARKS, (_, link: string) => {
      places.set(Number(link), node);
      return "";
    });
  }
}

/** Checks the selectors that were given for `flag`. A link lies in the zone if it is a match of one, or inside one. */
export async function compileZone(given: readonly string[], flag: string): Promise<LinkZone> {
  const selectors = new Selectors();
  const searches: CompiledSelector[] = [];
  for (const selector of given) searches.push(await selectors.compile(selector, flag, "zones"));
  return (source, nameEnds) => {
    const places = new Map<number, Node>();
    const page = parsePage(withMarks(source, nameEnds), {
      attribute: MARK,
      found: (link, place) => places.set(Number(link), place),
    });
    if (places.size < nameEnds.length) takeMarksInText(page, places);
    const inside = new Set<Node>();
    try {
      for (const zone of searches.flatMap((search) => search(page, false)).filter(isNode)) addSubtree(zone, inside);
    } finally {
      selectors.release();
    }
    return nameEnds.map((_, link) => inside.has(places.get(link) ?? page));
  };
}

/** Checks the selector that was given for `flag`, and gives the test of whether it matches anything in a page. */
export async function compileTest(selector: string, flag: string): Promise<(html: string) => boolean> {
  const selectors = new Selectors();
  const search = await selectors.compile(selector, flag, "nodes");
  return (html) => {
    try {
      return search(parsePage(html), false).length > 0;
    } finally {
      selectors.release();
    }
  };
}
