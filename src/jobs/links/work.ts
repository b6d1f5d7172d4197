import { undecodableFlaw } from "../../formats/html/encoding.js";
import { findPackedLinks, kindOf, type LinkTag, type PackedLinks } from "../../formats/html/links/find.js";
import { leadsToPagePart } from "../../formats/saved-files.js";
import { mementoUri } from "../../model/archive.js";
import type { CaptureHead } from "../../model/capture.js";
import { dateCell, knownDate, toTimestamp } from "../../model/dates.js";
import { type PackedBatch, unpacked } from "../../model/packed.js";
import { matchesAny, type Pattern } from "../../model/patterns.js";
import { type Batch, type Cell, filterBatch } from "../../model/rows.js";
import { withoutFragment } from "../../model/urls.js";
import type { PageWork } from "../../run/page-work.js";
import { shownAddress } from "../../storage/piped.js";

export interface LinksPlan {
  kind: "anchor" | "embed" | undefined;
  sameSite: boolean;
  match: Pattern[];
  matchText: Pattern[];
  /** Empty for all. */
  elements: LinkTag[];
  /** Selectors. Empty for the whole page. */
  zones: string[];
  unique: boolean;
  text: boolean;
  encoding?: string;
}

const UNPLACED = "relative links in saved pages that name no address";

export async function pageWork({
  kind,
  sameSite,
  match,
  matchText,
  elements,
  zones,
  unique,
  text,
  encoding,
}: LinksPlan): Promise<PageWork<never, PackedBatch>> {
  const matches = matchesAny(match);
  const matchesText = matchesAny(matchText);
  const zone =
    zones.length > 0 ? await (await import("../../formats/html/zones.js")).compileZone(zones, "--in") : undefined;
  const sought = { text: text || matchText.length > 0, zone };
  const siteOf = sameSite ? (await import("../../model/sites.js")).siteOf : undefined;
  const filters = Boolean(kind || match.length + matchText.length + elements.length > 0 || siteOf);

  function batchOf({ url, date, readFrom, archive }: CaptureHead, found: PackedLinks): PackedBatch {
    const { tags, texts } = found;
    // With nothing to filter, targets stay bytes all the way to the output.
    const cellsWith = <Texts>(targets: Texts, mementos: Texts | null): (Cell | Cell[] | Texts)[] => {
      const cells = [readFrom, dateCell(date), url, targets, tags.map(kindOf), tags, mementos];
      return text && texts ? [...cells, texts] : cells;
    };
    const prefix = archive && mementoUri(shownAddress(archive), toTimestamp(date), "");
    const isPagePart = knownDate(date) ? undefined : leadsToPagePart(readFrom);
    if (!filters && !isPagePart && !unique && !/[^!-~]/.test(prefix ?? "")) {
      const cells = cellsWith(found.targets, prefix ? found.targets.withPrefix(prefix) : null);
      return { length: tags.length, cells };
    }

    const targets = unique ? found.targets.strings().map(withoutFragment) : found.targets.strings();
    const cells = cellsWith(targets, prefix ? targets.map((target) => prefix + target) : null);
    const batch: Batch = { length: tags.length, cells };
    if (!filters && !isPagePart) return batch;

    const site = siteOf?.(url);
    const wanted = (target: string, tag: LinkTag, shown = ""): boolean =>
      (!kind || kindOf(tag) === kind) &&
      (elements.length === 0 || elements.includes(tag)) &&
      matchesText(shown) &&
      matches(target) &&
      !isPagePart?.(target) &&
      siteOf?.(target) === site;
    return filterBatch(batch, (index) => wanted(targets[index] as string, tags[index] as LinkTag, texts?.[index]));
  }

  return (head, body) => {
    const page = { url: head.url, contentType: head.headers["content-type"], encoding };
    const found = findPackedLinks(body, page, sought);
    const batch = batchOf(head, found);
    // With any address on the web, the relative links would have been found too.
    const placed = head.url.startsWith("file:") && findPackedLinks(body, { ...page, url: "http://a.invalid/" }, sought);
    const lost = placed ? placed.tags.length - found.tags.length : 0;
    const skipped = lost > 0 ? { [UNPLACED]: lost } : undefined;
    if (!found.metReplacement) return { batch, skipped };
    const rowsIn = (html: string): Batch =>
      unpacked(batchOf(head, findPackedLinks(Buffer.from(html), { ...page, encoding: "utf-8" }, sought)));
    return undecodableFlaw(body, page, rowsIn).then((flaw) => ({ batch, flaw, skipped }));
  };
}
