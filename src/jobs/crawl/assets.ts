// What pages need to be shown. It is kept in the collection, and takes no part in the frontier or its limits.
import pLimit from "p-limit";
import { surtKey } from "../../formats/cdxj.js";
import type { AddressKind } from "../../formats/html/addresses/attributes.js";
import { addressFormat, findAddresses } from "../../formats/html/addresses/find.js";
import { type CaptureHead, isSuccess, readBody } from "../../model/capture.js";
import { distance } from "../../model/dates.js";
import { LimitError } from "../../model/errors.js";
import { matchesAny } from "../../model/patterns.js";
import { MAX_REDIRECTS } from "../../net/redirects.js";
import { DisallowedError } from "../../net/robots.js";
import type { HopRequest } from "../../read/hop.js";
import { looksLikeOutage } from "../../read/outages.js";
import type { HeldBody } from "../../read/page.js";
import type { CrawlContext } from "./context.js";
import { assetsAsJson } from "./parse.js";
import type { Reason } from "./rules.js";
import { answered, challenged, endlessRedirects, failed, type PageOutcome, type SiteJob, served } from "./site-job.js";
import type { SiteState } from "./site-state.js";

/** How many frames and style sheets may lie between a page and an asset. A server can make them up without end. */
const MAX_NESTING = 5;
/** So many are fetched before their outcomes are saved, and so many of them at a time, over all hosts. */
const [BATCH, AT_ONCE] = [256, 32];

interface WaitingAsset {
  id: number;
  url: string;
  kind: AddressKind;
  linkedFrom: string;
  /** The date of the page that needs it, if that came from an archive. */
  at: number | null;
  nesting: number;
}

interface AssetVisit {
  /** Absent if it was kept whole. */
  reason?: Reason;
  outcome?: PageOutcome;
  /** What it needs in turn, from `assetsAsJson`. */
  needs?: string;
}

export interface SiteAssets {
  /** Notes the assets of a page. `assets` is from `assetsAsJson`. */
  add(assets: string, page: PageOutcome): void;
  /** Fetches all that waits, and all that this needs in turn. `save` saves the site's state. */
  fetchWaiting(save: () => void): Promise<void>;
}

/** `checkServer` throws if these failures are those of an outage. They stay unwritten then. */
export function openAssets(
  { plan }: SiteJob,
  context: CrawlContext,
  state: SiteState,
  checkServer: (failures: PageOutcome[]) => Promise<void>,
): SiteAssets {
  const { signal } = context;
  const isExcluded = matchesAny(plan.exclude, false);
  const limit = pLimit(AT_ONCE);

  function enter(assets: string, linkedFrom: string, at: number | null, nesting: number): void {
    const insert = `INSERT OR IGNORE INTO assets (url, kind, linked_from, at, nesting)
      SELECT value ->> 0, value ->> 1, ?, ?, ? FROM json_each(?)`;
    state.run(insert, linkedFrom, at, nesting, assets);
  }

  /** An asset is asked for once, so it may lie as far from the first page that needs it as from any other. */
  function timeOf({ at }: WaitingAsset): Pick<HopRequest, "at" | "within" | "archives"> {
    if (at === null) return {};
    const within = (plan.within ?? Infinity) + (plan.at ? distance(at, plan.at) : 0);
    return { at: { start: at, end: at + 999 }, within, archives: plan.archive };
  }

  async function read({ kind }: WaitingAsset, head: CaptureHead, body: HeldBody): Promise<AssetVisit> {
    const contentType = head.headers["content-type"];
    const format = isSuccess(head.status) && addressFormat(contentType, kind);
    const outcome = served(head);
    const visit: AssetVisit = { reason: outcome.error ? "asset" : undefined, outcome };
    if (!format) return visit;
    try {
      const bytes = await readBody({ body: body.read });
      return { ...visit, needs: assetsAsJson(findAddresses(bytes, { url: head.url, contentType, format })) };
    } catch (error) {
      if (!(error instanceof LimitError)) throw error;
      return { reason: "asset", outcome: { ...outcome, error: `It is kept, but not what it needs. ${error.message}` } };
    }
  }

  async function visit(asset: WaitingAsset): Promise<AssetVisit> {
    const failure = (outcome: PageOutcome): AssetVisit => ({ reason: "asset", outcome });
    if (asset.nesting > MAX_NESTING) {
      const error = new LimitError(`It lies behind more than ${MAX_NESTING} frames and style sheets.`);
      return failure(failed(plan, asset.url, error));
    }
    let { url, linkedFrom } = asset;
    for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
      if (isExcluded(url)) return { reason: "exclude" };
      // Replay looks a URL up by this key, and needs the redirect to any other.
      const key = surtKey(url);
      const isSamePage = (other: string): boolean => surtKey(other) === key;
      const request = { ...timeOf(asset), url, linkedFrom, signal, isSamePage, mayFollow: isSamePage };
      const hop = await context.hop({ ...request, isAsset: true, partOf: plan.render && asset.linkedFrom });
      if (hop.kind === "response") return read(asset, hop.head, hop.body).finally(hop.body.release);
      if (hop.kind === "refusal") return failure((hop.isChallenge ? challenged : answered)(hop.head));
      if (hop.kind === "failure") {
        return hop.error instanceof DisallowedError ? { reason: "robots" } : failure(failed(plan, url, hop.error));
      }
      if (hop.kind === "redirect") [url, linkedFrom] = [hop.to, url];
    }
    return failure(failed(plan, asset.url, endlessRedirects()));
  }

  async function fetchBatch(batch: WaitingAsset[]): Promise<void> {
    // None may still be writing to the collection when an error leaves this function.
    const ended = await Promise.allSettled(batch.map((asset) => limit(visit, asset)));
    signal.throwIfAborted();
    const visits = ended.map((end) => {
      if (end.status === "rejected") throw end.reason;
      return end.value;
    });
    const failures = visits.flatMap(({ outcome }) => (outcome?.passing && !outcome.flaws ? outcome : []));
    if (looksLikeOutage(failures)) await checkServer(failures);
    for (const [index, { id, url, at, nesting }] of batch.entries()) {
      const { reason = "kept", outcome, needs } = visits[index] as AssetVisit;
      const update = "UPDATE assets SET fate = ?, detail = ?, passing = ? WHERE id = ?";
      state.run(update, reason, outcome?.error ?? null, outcome?.passing ? 1 : 0, id);
      if (needs) enter(needs, outcome?.url ?? url, at, nesting + 1);
    }
  }

  return {
    add(assets, { url, date, readFrom }) {
      const isArchived = date && readFrom !== "live" && plan.archive.length > 0;
      enter(assets, url, isArchived ? Date.parse(date) : null, 0);
    },
    async fetchWaiting(save) {
      const query = `SELECT id, url, kind, linked_from AS linkedFrom, at, nesting FROM assets
        WHERE fate IS NULL ORDER BY id LIMIT ${BATCH}`;
      for (let batch = state.all<WaitingAsset>(query); batch.length > 0; batch = state.all(query)) {
        save();
        await fetchBatch(batch);
        save();
        await state.giveWay();
      }
    },
  };
}
