import { accessSync, constants, existsSync, mkdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { isCollection, makeCollection, ownWarcs } from "../../collection/layout.js";
import { isSealed } from "../../formats/manifest.js";
import { codeOf, StorageError, UsageError } from "../../model/errors.js";
import { mixedRowsError } from "../../run/credentials.js";
import { flagOf } from "../../run/settings.js";
import { removeDrafts, writeAtomically } from "../../storage/atomic.js";
import { storageError } from "../../storage/errors.js";
import { tryLock } from "../../storage/lock.js";
import { savedHtml } from "./html-files.js";
import type { CrawlOptions } from "./options.js";
import { type CrawlPlan, LIMITS } from "./plan.js";
import type { Past, Start } from "./site-job.js";
import { crawlStateFolder, TABLE_FILES } from "./site-state.js";
import type { CrawlTotals } from "./tables.js";

/** Covers this file and the sites' databases beside it. */
const CRAWL_VERSION = 3;

/** What a folder remembers of its crawl as a whole. */
export interface CrawlRecord {
  version: number;
  /** Sorted. */
  given: string[];
  /** The own dates of those that have one. Absent in version 1, where all starts had the plan's date. */
  dates?: Record<string, Past>;
  plan: CrawlPlan;
  began: number;
  round: number;
  /** Empty until the starts' redirects have been followed. */
  starts: Start[];
  /** A digest of what `--carry` put in the tables. */
  carried?: string;
  /** Set once the crawl is finished. */
  totals?: CrawlTotals;
}

export type CrawlIdentity = Pick<CrawlRecord, "given" | "dates" | "plan">;

const recordPath = (folder: string): string => join(crawlStateFolder(folder), "crawl.json");

/** Earlier versions had no trap rules, left session parameters in links, and asked for no name that ends like a file. */
const asBeforeVersion3 = (plan: CrawlPlan): CrawlPlan => ({
  ...plan,
  trapDepth: null,
  namedExt: plan.skipExt,
  keepSessions: true,
});

function storedRecord(folder: string): CrawlRecord | undefined {
  try {
    const record: CrawlRecord = JSON.parse(readFileSync(recordPath(folder), "utf8"));
    record.plan.assets ??= false;
    return record.version < 3 ? { ...record, plan: asBeforeVersion3(record.plan) } : record;
  } catch (cause) {
    if (codeOf(cause) === "ENOENT") return undefined;
    throw new StorageError(`${recordPath(folder)} can't be read, so the crawl can't go on. Name another folder.`, {
      cause,
    });
  }
}

const flagFor = (name: string): string => flagOf(name === "namedExt" ? "skipExt" : name);

export const largerLimits = (stored: CrawlPlan, wanted: CrawlPlan): string[] => [
  ...LIMITS.filter((name) => (wanted[name] ?? Infinity) > (stored[name] ?? Infinity)),
  ...(wanted.assets && !stored.assets ? ["assets"] : []),
];

function differences(stored: CrawlIdentity, wanted: CrawlIdentity): string[] {
  const plan = JSON.parse(JSON.stringify(wanted.plan));
  const larger = largerLimits(stored.plan, wanted.plan);
  const names = [...Object.keys(plan), "containing", "render", "waitFor", "scroll"].filter(
    (name) => !larger.includes(name) && !isDeepStrictEqual(plan[name], stored.plan[name as keyof CrawlPlan]),
  );
  const flags = [...new Set(names.map(flagFor))];
  if (!isDeepStrictEqual(stored.given, wanted.given)) return ["the start URLs", ...flags];
  const hasSameDates = isDeepStrictEqual(stored.dates ?? {}, wanted.dates ?? {});
  return hasSameDates ? flags : ["the starts' own dates (or their --archive or --within)", ...flags];
}

/** Whether the folder holds a crawl with `--article` that was begun before articles had a `language`. */
export function hasEarlierArticles(folder: string): boolean {
  const field = existsSync(recordPath(folder)) ? storedRecord(folder)?.plan.field : undefined;
  return Boolean(field?.article && !field.readsDocuments);
}

/** If the folder holds a crawl of an earlier version, this is the plan with that crawl's settings for today's defaults. */
export function withStoredDefaults(folder: string, plan: CrawlPlan, given: CrawlOptions): CrawlPlan {
  const record = existsSync(recordPath(folder)) ? storedRecord(folder) : undefined;
  if (!record || record.version >= 3) return plan;
  return {
    ...asBeforeVersion3(plan),
    depth: plan.depth ?? record.plan.depth,
    maxPages: plan.maxPages ?? record.plan.maxPages,
    trapDepth: given.trapDepth ?? null,
  };
}

/**
 * Version 1 put the starts' one date in the plan, and crawled most links live. If the folder holds such a crawl of these
 * starts, this is the plan with which it goes on, as it began.
 */
export function planOfVersion1(folder: string, starts: Start[], plan: CrawlPlan): CrawlPlan | undefined {
  const pasts = starts.flatMap(({ past }) => past ?? []);
  const record = pasts.length > 0 && existsSync(recordPath(folder)) ? storedRecord(folder) : undefined;
  if (record?.version !== 1) return undefined;
  const { at, within, mode, archive } = record.plan;
  const fits = (past: Past): boolean =>
    at ? isDeepStrictEqual([past.at, past.within], [at, within]) : Boolean(past.isLink);
  return pasts.every(fits) ? { ...plan, at, within, mode, archive } : undefined;
}

/** The folder's crawl, if it has one. Refuses a folder in which the crawl that is wanted would harm something. */
export function readRecord(folder: string, wanted: CrawlIdentity): CrawlRecord | undefined {
  if (statSync(folder, { throwIfNoEntry: false })?.isDirectory() === false) {
    throw new UsageError(`${folder} is a file, and a crawl needs a folder. Name a folder.`);
  }
  // Refuses a collection of a newer format.
  isCollection(folder);
  const record = storedRecord(folder);
  if (!record) {
    const taken = TABLE_FILES.find((name) => existsSync(join(folder, name)));
    if (taken)
      throw new UsageError(`${join(folder, taken)} exists, and a crawl would replace it. Name another folder.`);
    return undefined;
  }
  if (record.version > CRAWL_VERSION) {
    throw new UsageError(
      `${folder} holds a crawl by a newer backtrawl (format ${record.version}; this one reads ${CRAWL_VERSION}). Upgrade backtrawl.`,
    );
  }
  if (record.plan.signedIn !== wanted.plan.signedIn) {
    throw mixedRowsError(`The crawl in ${folder}`, record.plan.signedIn === true, "name another folder");
  }
  const changed = differences(record, wanted);
  if (changed.length === 0) return record;
  const growing = LIMITS.some((name) => changed.includes(flagFor(name))) ? " A limit may grow, but not shrink." : "";
  throw new UsageError(
    `${folder} holds a crawl with other settings: ${changed.join(", ")}.${growing} Give the same ones to resume it (they are in ${recordPath(folder)}), or name another folder.`,
  );
}

export function newRecord(wanted: CrawlIdentity): CrawlRecord {
  // A WARC's dates are whole seconds.
  return { version: CRAWL_VERSION, ...wanted, began: Math.floor(Date.now() / 1000) * 1000, round: 0, starts: [] };
}

export function writeRecord(folder: string, record: CrawlRecord): Promise<void> {
  return writeAtomically(recordPath(folder), [`${JSON.stringify(record, null, 1)}\n`]);
}

/** A crawl that goes on replaces its tables, and may write or remove the HTML files of pages that it had not entered. */
function sealedFileIn(folder: string): string | undefined {
  // It would also fill its tables from its working state, which the seal doesn't cover.
  const newest = existsSync(recordPath(folder)) ? ownWarcs(folder).slice(-1) : [];
  const written = [...TABLE_FILES, ...savedHtml(folder).slice(0, 1), ...newest.map((name) => join("archive", name))];
  return written.find((file) => isSealed(join(folder, file)));
}

/** Whether the folder is sealed or read-only. */
export function isFrozen(folder: string): boolean {
  try {
    accessSync(folder, constants.W_OK);
  } catch {
    return true;
  }
  return sealedFileIn(folder) !== undefined;
}

function refuseSealed(folder: string): void {
  const sealed = sealedFileIn(folder);
  if (!sealed) return;
  throw new UsageError(
    `${join(folder, sealed)} is sealed, so the crawl can't go on there. Name another folder, or go on in a copy of this one without its manifest.json.`,
  );
}

/** Makes the folder this process's own, and returns what releases it. */
export async function claimFolder(folder: string): Promise<() => void> {
  try {
    refuseSealed(folder);
    makeCollection(folder);
    mkdirSync(crawlStateFolder(folder), { recursive: true });
    const release = await tryLock(join(crawlStateFolder(folder), "crawl.lock"));
    if (!release) throw new UsageError(`Another crawl is running in ${folder}. Wait for it, or name another folder.`);
    removeDrafts(folder, [...TABLE_FILES]);
    return release;
  } catch (error) {
    throw storageError(folder, error);
  }
}
