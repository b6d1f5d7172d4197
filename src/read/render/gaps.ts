// The scripts and data that a drawn page asked for and didn't get.

import { BacktrawlError } from "../../model/errors.js";
import type { Flaw } from "../../model/flaws.js";
import { siteOf } from "../../model/sites.js";
import type { Tab } from "./tab.js";

/** A query may hold what a script knows of the user, and changes from run to run. */
const withoutQueries = (text: string): string =>
  text.replace(/(\b(?:http|ws)s?:\/\/[^\s?#]*)[?#]\S*?(?=[.,]?(?:\s|$))/g, "$1");

export class Gaps {
  /** Whether the page is nothing but its frames, which then count whatever their site. */
  isFrameset = false;
  readonly #faults = new Map<string, BacktrawlError>();

  constructor(private readonly tab: Tab) {}

  /** Whether what a frame shows is a part of the page, as it is if it is of the page's site. `url` is where it is going. */
  countsIn(frame: string, url: string | undefined = undefined): boolean {
    const { tab } = this;
    const parent = tab.frames.get(frame)?.parent;
    if (parent === undefined) return true;
    const [own, top] = [url ?? tab.documentOf(frame), tab.documentOf(tab.top)];
    if (this.isFrameset && parent === tab.top) return true;
    return (
      this.countsIn(parent) && [top, tab.documentOf(parent)].some((other) => siteOf(other ?? "") === siteOf(own ?? ""))
    );
  }

  /** With no fault, it got there after all. */
  note(url: string, fault: BacktrawlError | undefined): void {
    if (fault) this.#faults.set(url, fault);
    else this.#faults.delete(url);
  }

  /** A fault of the server's comes first, since its error page is what breaks the rule. */
  noteRefusal(url: string, rule: string): void {
    if (!this.#faults.has(url)) this.note(url, new BacktrawlError(`A browser refuses it, by its rules on ${rule}.`));
  }

  clear(): void {
    this.#faults.clear();
  }

  /** `beacons` are the addresses whose answers the page had no way to read. */
  flaw(beacons: readonly string[]): Flaw | undefined {
    const unread = new Set(beacons);
    const faults = [...this.#faults].filter(([url]) => !unread.has(url)).sort(([a], [b]) => (a < b ? -1 : 1));
    const transient = faults.find(([, { passing }]) => passing);
    const [url, fault] = transient ?? faults[0] ?? [];
    if (!fault) return undefined;
    const others = new Set(faults.map(([other]) => withoutQueries(other))).size - 1;
    const more = others > 0 ? ` and ${others} more that it asked for` : ", which it asked for";
    const message = withoutQueries(`It was drawn without ${url}${more}. ${fault.message}`);
    return { kind: "incomplete", message, isTransient: Boolean(transient) };
  }
}
