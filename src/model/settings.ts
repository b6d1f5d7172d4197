import { createRequire } from "node:module";
import { homedir } from "node:os";
import { join } from "node:path";

export const VERSION: string = createRequire(import.meta.url)("../../package.json").version;

/** The user's cache folder: kept mementos, rate limits and indexes of other tools' files. */
export function cacheFolder(): string {
  const { BACKTRAWL_CACHE, XDG_CACHE_HOME, LOCALAPPDATA } = process.env;
  const home = join(homedir(), process.platform === "darwin" ? "Library/Caches" : ".cache");
  return BACKTRAWL_CACHE || join(XDG_CACHE_HOME || LOCALAPPDATA || home, "backtrawl");
}
