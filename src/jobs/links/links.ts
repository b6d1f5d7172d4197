import { encodingNamed } from "../../formats/html/encoding.js";
import { LINK_ELEMENTS, type LinkTag } from "../../formats/html/links/find.js";
import { type Pattern, type PatternOptions, type Patterns, patternsOf } from "../../model/patterns.js";
import { type Batch, cellAt, filterBatch } from "../../model/rows.js";
import { archivedPageKey, pageKey } from "../../model/urls.js";
import type { Inputs } from "../../run/inputs/inputs.js";
import type { ReadOptions, RenderOptions, ViaOptions } from "../../run/options.js";
import { pageEngine } from "../../run/page-engine.js";
import { type LastStep, rowCount, withRowsLeft } from "../../run/part.js";
import { type Rows, runJob } from "../../run/rows.js";
import { listOf, namesIn, oneOf, viaOf } from "../../run/settings.js";
import { spillingMap } from "../../storage/spilling-map.js";
import type { LinksPlan } from "./work.js";

export interface LinksOptions extends ReadOptions, RenderOptions, ViaOptions, PatternOptions {
  /** `anchor` is the `href` of `a`, `link` and `area`; `embed` is the `src` of images, scripts and frames. Default: both. */
  kind?: "anchor" | "embed";
  /** Keeps the links that stay on their page's registrable domain. */
  sameSite?: boolean;
  /** Keeps the links whose target matches. */
  match?: Patterns;
  /** Keeps the links whose text matches: what a reader sees in an `a`, or an image's `alt`. */
  matchText?: Patterns;
  /** Keeps the links inside the elements that this CSS or XPath selector matches, or one of these. */
  in?: string | readonly string[];
  /** Keeps the links of these elements, such as `a` or `img`. */
  element?: string | readonly string[];
  /** Gives each target once in the run, without its fragment, and whatever its scheme or `www.`; from an archive, also its letter case and closing slash. */
  unique?: boolean;
  /** Adds each link's text. */
  text?: boolean;
  /** Reads every page in this encoding, whatever it declares. */
  encoding?: string;
}

export type LinkRow = {
  read_from: string;
  /** Null for a saved page. */
  date: string | null;
  source: string;
  target: string;
  kind: "anchor" | "embed";
  tag: LinkTag;
  /** The target in the same archive at the page's date. Null for files and live pages. */
  memento: string | null;
  text?: string;
};

const COLUMNS = ["read_from", "date", "source", "target", "kind", "tag", "memento"];
const TARGET = COLUMNS.indexOf("target");
const MEMENTO = COLUMNS.indexOf("memento");

/** The rows of a page that a resumed run will read again may go, so those left out for them are remembered. */
function eachTargetOnce(): LastStep {
  const [seen, provisional] = [spillingMap(), spillingMap()];
  let hasProvisional = false;
  const those = (batches: Batch[], wanted: (key: string) => boolean): Batch[] =>
    batches.map((batch) =>
      filterBatch(batch, (index) => {
        const keyOf = cellAt(batch, MEMENTO, index) ? archivedPageKey : pageKey;
        return wanted(keyOf(String(cellAt(batch, TARGET, index))));
      }),
    );
  return {
    take(part) {
      if (part.provisional) {
        hasProvisional = true;
        return [{ ...part, batches: those(part.batches, (key) => !seen.has(key) && provisional.update(key)) }];
      }
      const unseen = { ...part, batches: those(part.batches, seen.update) };
      if (rowCount(unseen) < rowCount(part)) unseen.thinned = true;
      return [
        hasProvisional
          ? withRowsLeft(
              unseen,
              those(unseen.batches, (key) => !provisional.has(key)),
            )
          : unseen,
      ];
    },
    close() {
      seen.close();
      provisional.close();
    },
  };
}

/** A journal holds one expression by itself, and several as a list. */
function storedMatch(patterns: Pattern[]): unknown {
  const stored = patterns.map(([source, flags]) => ({ source, flags }));
  return stored.length > 1 ? stored : stored[0];
}

export function links(inputs: Inputs, options: LinksOptions = {}): Rows<LinkRow> {
  return runJob(inputs, options, async () => {
    const { sameSite = false, unique = false, text = false } = options;
    const kind = options.kind === undefined ? undefined : oneOf("--kind", options.kind, ["anchor", "embed"] as const);
    const match = patternsOf("--match", options.match, options);
    const matchText = patternsOf("--match-text", options.matchText, options);
    const named = namesIn(options.element).map((name) => oneOf("--element", name, LINK_ELEMENTS));
    const elements = [...new Set(named)].sort();
    const zones = listOf(options.in);
    if (zones.length > 0) await (await import("../../formats/html/zones.js")).compileZone(zones, "--in");
    const via = viaOf(options);
    const encoding = options.encoding === undefined ? undefined : encodingNamed(options.encoding);
    const plan: LinksPlan = { kind, sameSite, match, matchText, elements, zones, unique, text, encoding };
    return {
      name: "links",
      want: "pages",
      columns: [...COLUMNS, ...(text ? ["text"] : [])].map((name) => ({ name })),
      fixed: {
        kind,
        sameSite,
        match: storedMatch(match),
        "match-text": storedMatch(matchText),
        element: elements.join() || undefined,
        in: zones.length > 0 ? zones : undefined,
        unique,
        text,
        encoding,
        via,
      },
      pageByPage: Boolean(via),
      // The scanner reads each byte once, but a pattern or a selector can take any time.
      engine: pageEngine(new URL("./work.js", import.meta.url), plan, {
        isLinear: match.length + matchText.length + zones.length === 0,
        via,
      }),
      lastSteps: () => (unique ? [eachTargetOnce()] : []),
    };
  });
}
