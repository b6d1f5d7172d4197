// How an element is named: its tag, and the attributes in which its author said what it is for. The same namings recur on
// a page and from page to page, so what each one means is worked out once.

import type { Element } from "../tree.js";
import { BLOCKS } from "../visibility.js";
import { anyOf } from "./cues.js";
import { FOR_SCREEN_READERS, type Role, rolesIn, wordsOfName } from "./roles.js";

const MARGINS: Role[] = ["navigation", "sidebar", "otherStories", "overlay"];
/** Unlike the site's footer, this one often holds the byline. */
const STORY_FOOTER = /\b(?:entry|post|article|story|content) footer/;
const STORY_TITLE =
  /\b(?:(?:entry|post|article|story|news|item|page|content) ?(?:title|heading|header title)|headline)\b/;
const AUTHOR = anyOf(String.raw`author(?!i[tz]) \bautor auteur by\s?line writer verfasser creator \bfirma\b
  \bsignature\b posted\sby reporter contributor redakteur journalist`);

/** The most of an attribute that is read. */
const LONGEST_NAME = 300;
/** When the remembered namings take about so many bytes, all are forgotten. */
const MAX_KNOWN_BYTES = 10_000_000;
const BYTES_BESIDES_TEXT = 300;

const byTag = new Map<string, Naming>();
let knownBytes = 0;

/** A string that is cut from a page would keep the whole page in memory, and a copy doesn't. */
function remember(namings: Map<string, Naming>, name: string, make: (copy: string) => Naming): Naming {
  const copy = structuredClone(name);
  const naming = make(copy);
  namings.set(copy, naming);
  knownBytes += BYTES_BESIDES_TEXT + copy.length + naming.label.length;
  return naming;
}

export class Naming {
  readonly isComments: boolean;
  /** Whether it marks navigation, a sidebar or a list of other stories. */
  readonly isMargin: boolean;
  readonly isSiteFooter: boolean;
  readonly isStoryTitle: boolean;
  readonly isAuthor: boolean;
  readonly isForScreenReaders: boolean;
  /** The namings that have one attribute more, by its value. */
  private byName: Map<string, Naming> | undefined;
  private byHint: Map<string, Naming> | undefined;

  constructor(
    readonly isBlock: boolean,
    /** The tag, class, id, `role` and `itemprop`, without their serial numbers: `<div> post-0 entry`. */
    readonly markup: string,
    readonly roles: readonly Role[],
    /** The words of those attributes, and of `property`, `rel` and `data-testid`, in lower case: `entry date published`. */
    readonly label: string,
  ) {
    this.isComments = roles.includes("comments");
    this.isMargin = roles.some((role) => MARGINS.includes(role));
    this.isSiteFooter = roles.includes("footer") && !STORY_FOOTER.test(label);
    this.isStoryTitle = STORY_TITLE.test(label);
    this.isAuthor = AUTHOR.test(label);
    this.isForScreenReaders = FOR_SCREEN_READERS.test(markup);
  }

  /** This naming with a class, an id, a `role` or an `itemprop` added. */
  withName(value: string): Naming {
    this.byName ??= new Map();
    return this.byName.get(value) ?? remember(this.byName, value, (copy) => this.named(copy));
  }

  /** This naming with an attribute added that counts only for the label. */
  withHint(value: string): Naming {
    this.byHint ??= new Map();
    return (
      this.byHint.get(value) ??
      remember(this.byHint, value, (copy) => new Naming(this.isBlock, this.markup, this.roles, this.labelWith(copy)))
    );
  }

  private named(value: string): Naming {
    const name = value.replace(/\d+/g, "0");
    if (name !== value) return this.withName(name);
    return new Naming(this.isBlock, `${this.markup} ${name}`, this.roles.concat(rolesIn(name)), this.labelWith(name));
  }

  private labelWith(value: string): string {
    return wordsOfName(`${this.label} ${value}`);
  }
}

const bareNaming = (tag: string): Naming => new Naming(BLOCKS.has(tag), `<${tag}>`, rolesIn(`<${tag}>`), "");

export function namingOf({ tagName, attrs }: Element): Naming {
  if (knownBytes > MAX_KNOWN_BYTES) {
    byTag.clear();
    knownBytes = 0;
  }
  let naming = byTag.get(tagName) ?? remember(byTag, tagName, bareNaming);
  for (const { name, value } of attrs) {
    if (name === "class" || name === "id" || name === "role" || name === "itemprop")
      naming = naming.withName(value.slice(0, LONGEST_NAME));
    else if (name === "rel" || name === "property" || name === "data-testid")
      naming = naming.withHint(value.slice(0, LONGEST_NAME));
  }
  return naming;
}
