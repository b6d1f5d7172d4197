// The pages that the selector builder tries things on. Files are read afresh each time. An archive's are read once, and held.
import { setTimeout } from "node:timers/promises";
import type { Capture } from "../../model/capture.js";
import { costsOneInput } from "../../model/failures.js";
import type { JobOptions } from "../../run/options.js";
import { noProgress } from "../../run/progress.js";
import { asPage } from "./captures.js";
import {
  type CaptureRef,
  type CaptureSource,
  type PageSample,
  type PageScope,
  perSource,
  type Waiter,
} from "./source.js";

const MOST_PAGES = { files: 200, archive: 24 };
/** How many other pages a suggestion is tried on. */
const OTHERS = 12;

export interface SampledPage {
  ref: CaptureRef;
  /** Undefined if it turns out to be no page. */
  open(): Promise<Capture | undefined>;
}

export interface SampledPages extends Omit<PageSample, "refs"> {
  /** In order of time. */
  pages: SampledPage[];
}

/** An archive's sample, from the moment that its reading begins. */
interface HeldSample {
  /** Those of its pages that have been read so far. */
  read: SampledPage[];
  /** Settles once enough of them are there to try suggestions on. */
  ready: Promise<void>;
}

export const sampleKey = ({ scope, url }: PageScope): string => `sample ${scope} ${url}`;

/** By `sampleKey`, the oldest first. */
export const heldSamplesOf: (source: CaptureSource) => Map<string, HeldSample> = perSource(() => new Map());

/** A file gives a row for each of a URL's captures in one second. A listing has one address for them, and gives one. */
function firstOfEachSecond(refs: CaptureRef[]): CaptureRef[] {
  const seen = new Set<string>();
  return refs.filter(({ at, url }) => !seen.has(at + url) && seen.add(at + url));
}

export async function sampleOfFiles(
  source: CaptureSource,
  scope: PageScope,
  waiter: Waiter,
  most: number = MOST_PAGES.files,
): Promise<SampledPages> {
  const { total, refs, otherTypes } = await source.sample(scope, most, waiter);
  const pages = (scope.scope === "all" ? refs : firstOfEachSecond(refs)).map((ref) => ({
    ref,
    open: async () => asPage(await source.open(ref, waiter)),
  }));
  return { total: total - (refs.length - pages.length), otherTypes, pages };
}

export async function sampleOfArchive(
  source: CaptureSource,
  scope: PageScope,
  { onProgress, ...options }: JobOptions,
): Promise<SampledPages> {
  const waiter: Waiter = { ...options, rank: "background" };
  const read: SampledPage[] = [];
  let setReady = (): void => {};
  heldSamplesOf(source).set(sampleKey(scope), { read, ready: new Promise<void>((resolve) => (setReady = resolve)) });
  try {
    const { refs: listed, ...counts } = await source.sample(scope, MOST_PAGES.archive, waiter);
    const refs = firstOfEachSecond(listed);
    const tell = (): void => onProgress?.({ ...noProgress(), inputs: read.length, totalInputs: refs.length });
    tell();
    // Every other page goes first, so that the suggestions soon have some from all the years.
    const order = [0, 1].flatMap((parity) => refs.filter((_, at) => at % 2 === parity));
    const reading = order.map(async (ref) => {
      const page = source.open(ref, waiter).then(asPage);
      await page.catch((error: unknown) => {
        if (!costsOneInput(error)) throw error;
      });
      if (read.push({ ref, open: () => page }) >= OTHERS) setReady();
      tell();
    });
    await Promise.all(reading);
    options.signal?.throwIfAborted();
    return { ...counts, pages: read.toSorted((a, b) => refs.indexOf(a.ref) - refs.indexOf(b.ref)) };
  } finally {
    setReady();
  }
}

/** How long a click waits for an archive's other pages. */
const PATIENCE = 4000;

/** Some other pages of the site, from all its years: those in scope, or else any of the page's host. */
export async function otherPages(
  source: CaptureSource,
  page: CaptureRef,
  scope: PageScope,
  signal?: AbortSignal,
): Promise<SampledPage[]> {
  const site = `${URL.parse(page.url)?.origin}/`;
  const isOther = ({ ref }: SampledPage): boolean => ref.url !== page.url || ref.at !== page.at;
  if (!source.collections) {
    const sample = heldSamplesOf(source).get(sampleKey(scope));
    await Promise.race([sample?.ready, setTimeout(PATIENCE, undefined, { ref: false })]);
    return sample?.read.filter(isOther).slice(0, OTHERS) ?? [];
  }
  const othersIn = async (within: PageScope): Promise<SampledPage[]> =>
    (await sampleOfFiles(source, within, { signal }, OTHERS)).pages.filter(isOther);
  const inScope = scope.scope !== "all" && URL.canParse(scope.url) ? await othersIn(scope) : [];
  return inScope.length > 0 ? inScope : othersIn({ scope: "prefix", url: site });
}
