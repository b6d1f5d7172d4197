// Which assets the run's pages need, and at which dates. They are fetched in rounds, since styles and frames need more.
import { isFiled } from "../../archives/addresses.js";
import type { AddressKind } from "../../formats/html/addresses/attributes.js";
import { toTimestamp } from "../../model/dates.js";
import { BacktrawlError, type Failure } from "../../model/errors.js";
import { withoutCredentials } from "../../model/urls.js";
import type { Settings } from "../../run/settings.js";
import type { PageUnit, Placed } from "../../run/unit.js";
import type { PageContext } from "./given.js";
import type { AddressParser } from "./parser.js";
import type { DownloadState } from "./state.js";

export interface AssetNeed {
  url: string;
  kind: AddressKind;
  /** The page or style sheet that names it. */
  linkedFrom: string;
  page: PageContext;
  /** The archive and the stretch of time whose pages all get the same capture. */
  slot: string;
  /** Whether to look only in the page's own file, and in those beside it. */
  staysLocal?: boolean;
}

export type DownloadUnit = PageUnit & { asset?: AssetNeed };

// The needs of one `family` are met by one file. They are tried one in each round, until one finds it.
const SCHEMA = `DROP TABLE IF EXISTS temp.needs; DROP TABLE IF EXISTS temp.named;
  CREATE TEMP TABLE needs (number INTEGER PRIMARY KEY, family TEXT, slot TEXT, need TEXT, UNIQUE (family, slot));
  CREATE INDEX temp.open_needs ON needs (number) WHERE need IS NOT NULL;
  CREATE TEMP TABLE named (asset TEXT PRIMARY KEY) WITHOUT ROWID`;
const NEEDS_PER_QUERY = 500;
/** Frames that a script makes up can lead on without end. */
const MAX_DEPTH = 10;
/** So many digits of a timestamp. */
const DIGITS = { month: 6, day: 8, minute: 12 };

const familyOf = ({ url, page, slot }: AssetNeed): string => (page.isOneCopy && page.archive ? url : `${url} ${slot}`);

/** The same asset in an archive that is asked over the network, and so only once for each day. */
export function inArchive(asset: AssetNeed, archive: string): DownloadUnit {
  const slot = `${archive} ${toTimestamp(asset.page.instant).slice(0, DIGITS.day)}`;
  return unitOf({ ...asset, slot, page: { ...asset.page, archive } });
}

function unitOf(asset: AssetNeed): DownloadUnit {
  const { url, linkedFrom, page } = asset;
  const { archive, instant, carried } = page;
  if (!archive) return { kind: "live", url, linkedFrom, carried, asset };
  return { kind: "memento", url, archive, timestamp: toTimestamp(instant), isLink: true, carried, asset };
}

export class Assets {
  readonly #state: DownloadState;
  /** The number of the last capture that was searched for assets. */
  #searched = 0;

  constructor(
    private readonly parser: AddressParser,
    private readonly settings: Settings,
    private readonly onFailure: (failure: Failure) => void,
  ) {
    this.#state = parser.given.folder.state;
    this.#state.exec(SCHEMA);
  }

  /** Each round's units. A round must be settled before the next is asked for. */
  async *rounds(): AsyncGenerator<AsyncIterable<Placed>> {
    for (;;) {
      await this.#search();
      if (!this.#state.one("SELECT 1 FROM needs WHERE need IS NOT NULL")) return;
      yield this.#units();
    }
  }

  /** Notes what became of an asset, and returns whether it is to be named as missing now. */
  settle(need: AssetNeed, outcome: "found" | "absent" | "failing"): boolean {
    const state = this.#state;
    const family = familyOf(need);
    // What fails for now may be there at this date, so no other date takes its place.
    const slot = outcome === "absent" ? need.slot : null;
    state.run("UPDATE needs SET need = NULL WHERE family = ?1 AND slot = coalesce(?2, slot)", family, slot);
    if (outcome === "found" || state.one("SELECT 1 FROM needs WHERE family = ? AND need IS NOT NULL", family))
      return false;
    const day = need.page.isOneCopy || !need.page.archive ? "" : toTimestamp(need.page.instant).slice(0, DIGITS.day);
    return state.run("INSERT OR IGNORE INTO named VALUES (?)", `${need.url} ${day}`) > 0;
  }

  #slotOf({ archive, instant, isOneCopy, isDated }: PageContext): string {
    if (!archive) return "live";
    const isFine = isFiled(archive) || this.settings.per === "all";
    const digits = isOneCopy ? DIGITS.month : isFine ? DIGITS.minute : DIGITS.day;
    return `${archive} ${toTimestamp(instant).slice(0, digits)} ${isDated}`;
  }

  async #search(): Promise<void> {
    const { given } = this.parser;
    const captures = given.all({ after: this.#searched, onlyParsed: true });
    for await (const { capture, result } of this.parser.each(captures, ({ addresses }) => addresses)) {
      const { number, fetched, file } = capture;
      this.#searched = number;
      const fail = (problem: string): void =>
        this.onFailure({
          input: given.folder.pathOf(file),
          error: new BacktrawlError(`Its assets were not downloaded. ${problem}`),
        });
      if (result instanceof BacktrawlError) {
        fail(result.message);
        continue;
      }
      const page = { ...capture.page, depth: capture.page.depth + 1 };
      const slot = this.#slotOf(page);
      for (const { url: address, kind } of result) {
        const url = withoutCredentials(address);
        if (kind === "anchor" || url === fetched.url) continue;
        if ((page.isOneCopy || !page.archive) && given.has(url, !page.archive)) continue;
        if (page.depth > MAX_DEPTH) {
          fail(`It lies at the limit of ${MAX_DEPTH} frames and style sheets inside each other.`);
          break;
        }
        const need: AssetNeed = { url, kind, linkedFrom: fetched.url, page, slot };
        this.#state.run(
          "INSERT OR IGNORE INTO needs VALUES (NULL, ?, ?, ?)",
          familyOf(need),
          slot,
          JSON.stringify(need),
        );
      }
    }
  }

  /** The first open need of each family. They are chosen before any is settled, so that timing changes nothing. */
  async *#units(): AsyncGenerator<Placed> {
    const state = this.#state;
    state.exec(`DROP TABLE IF EXISTS temp.round; CREATE TEMP TABLE round (number INTEGER PRIMARY KEY);
      INSERT INTO round SELECT min(number) FROM needs INDEXED BY open_needs WHERE need IS NOT NULL GROUP BY family`);
    const query = `SELECT number, need FROM round JOIN needs USING (number) WHERE number > ?
      ORDER BY number LIMIT ${NEEDS_PER_QUERY}`;
    for (let last: number | undefined = 0; last !== undefined; await state.giveWay()) {
      const rows: { number: number; need: string }[] = state.all(query, last);
      for (const { need } of rows) yield { unit: unitOf(JSON.parse(need)), position: { source: 0 } };
      last = rows[NEEDS_PER_QUERY - 1]?.number;
    }
  }
}
