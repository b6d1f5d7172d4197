import { createRequire } from "node:module";
import type robotsParser from "robots-parser";
import { withPlainEscapes } from "../model/urls.js";
import { decodeServed } from "./text.js";

// The package is CommonJS, though its types promise a default export.
const parse: typeof robotsParser.default = createRequire(import.meta.url)("robots-parser");

/** RFC 9309 asks that at least 500 KiB be read. */
export const MAX_ROBOTS_BYTES = 512 * 1024;

/** What one origin's robots.txt says to one client. */
export interface Robots {
  allows(url: string): boolean;
  /** Seconds between two requests. */
  crawlDelay: number;
  sitemaps: string[];
}

/** `userAgent` goes by its first word, as `backtrawl` for `backtrawl/1.0 (…)`. */
export function readRobots(bytes: Uint8Array, origin: string, userAgent: string): Robots {
  const name = /[^\s/]+/.exec(userAgent)?.[0];
  // A comment in another encoding must not decide how the rules are read.
  const rules = Buffer.from(Buffer.from(bytes).toString("latin1").replace(/#.*/g, ""), "latin1");
  const robots = parse(`${origin}/robots.txt`, withPlainEscapes(decodeServed(bytes, rules)));
  const delay = robots.getCrawlDelay(name) ?? 0;
  return {
    allows: (url) => robots.isAllowed(withPlainEscapes(url), name) === true,
    crawlDelay: Number.isFinite(delay) ? Math.max(delay, 0) : 0,
    sitemaps: robots.getSitemaps(),
  };
}
