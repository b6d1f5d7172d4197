// What `view` is given: folders and files, or else a site in an archive.

import { existsSync } from "node:fs";
import { isoDate, parsePeriod } from "../../model/dates.js";
import { UsageError } from "../../model/errors.js";
import { urlIn } from "../../run/inputs/address.js";
import type { JobOptions } from "../../run/options.js";
import { flagOf } from "../../run/settings.js";
import type { BrowsedSite } from "./archive-source.js";
import { fileSource } from "./file-source.js";
import { openForBrowsing } from "./open-collections.js";
import { selectorThreads } from "./selector-threads.js";
import type { CaptureSource, JobReading, SourceTools } from "./source.js";

export type BrowseOptions = Pick<JobOptions, "signal" | "onFailure" | "onNotice"> &
  Omit<JobReading["options"], "scope">;

export interface Browsing {
  /** For an archive: its name, and the site that the command named. */
  archive?: { name: string; named: BrowsedSite };
  /** Files are one source. An archive has one for each site, by default the one that was named. */
  sourceOf(site?: BrowsedSite): CaptureSource;
  close(): Promise<void>;
}

const FOR_ARCHIVES = ["from", "to", "per", "pick", "archive", "rate", "timeout", "userAgent", "collection"] as const;

const isAddress = (input: string): boolean =>
  /^https?:\/\//i.test(input) || (!existsSync(input) && !!urlIn(input.replace(/\*$/, "")));

async function browseFiles(inputs: string[], options: BrowseOptions, tools: SourceTools): Promise<Browsing> {
  const misplaced = FOR_ARCHIVES.find((name) => options[name] !== undefined && String(options[name]) !== "");
  if (misplaced && inputs.every((input) => existsSync(input))) {
    throw new UsageError(
      `${flagOf(misplaced)} goes with an address. Leave it out, since all of ${inputs[0]} is shown.`,
    );
  }
  const collections = await openForBrowsing(inputs, options);
  const source = fileSource(collections, tools);
  return { sourceOf: () => source, close: async () => collections.close() };
}

async function browseArchive(address: string, options: BrowseOptions, tools: SourceTools): Promise<Browsing> {
  const { browsedArchive, siteQuery } = await import("./archive-source.js");
  const edge = (date: BrowseOptions["from"]): string | undefined =>
    date instanceof Date ? isoDate(parsePeriod(date).start) : date?.toString();
  const named = { site: address, from: edge(options.from), to: edge(options.to) };
  const { name, sourceOf, close } = browsedArchive(options, tools);
  if (address) siteQuery(named);
  return { archive: { name, named }, sourceOf: (site = named) => sourceOf(site), close };
}

/** Opens the inputs. With none, the user chooses a site in the app. */
export async function browse(inputs: string[], options: BrowseOptions): Promise<Browsing> {
  const address = inputs.find(isAddress);
  if (address && inputs.length > 1) {
    throw new UsageError(`Give ${address} alone, or else only folders and files. The app can open other addresses.`);
  }
  const clearings: (() => unknown)[] = [];
  const tools: SourceTools = { selectors: selectorThreads(), atClose: (clear) => void clearings.push(clear) };
  const opened = await (address || inputs.length === 0
    ? browseArchive(address ?? "", options, tools)
    : browseFiles(inputs, options, tools));
  return {
    ...opened,
    async close() {
      tools.selectors.close();
      await Promise.allSettled(clearings.map(async (clear) => clear()));
      await opened.close();
    },
  };
}
