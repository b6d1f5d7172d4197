// What the catalog knows of the pages in a run's files, so that they can be chosen and ordered before any is read.

import type { Catalog, FiledEntry } from "../../collection/catalog.js";
import { type ResolvedEntry, resolvedEntry } from "../../collection/catalog-archive.js";
import { damageIn } from "../../collection/indexing.js";
import { catalogOfOriginals, openOriginals } from "../../collection/originals.js";
import type { RecordPosition } from "../../formats/warc/record.js";
import { readRecordAt } from "../../formats/warc/record-at.js";
import { isSuccess } from "../../model/capture.js";
import { distance, instantOf, type Period } from "../../model/dates.js";
import { isRobotsFile, mayBeOfKind, notOfKind, type PageKinds, ROBOTS_FILES } from "../../read/page.js";
import type { RecordPlace } from "../../read/records.js";
import { absolutePath } from "../../storage/paths.js";
import { tieBreak } from "../choose.js";
import { reasonToSkip as reasonInHead } from "../parse.js";
import { type FileInput, NEEDED, ORPHANS, PAGELESS, type ParsedInput } from "../unit.js";
import { unusable } from "./parse-input.js";

export interface FiledCapture extends RecordPosition {
  url: string;
  /** What an archive's index would list it under, and how it would rank among captures of its second. */
  key: string;
  tie: string;
  instant: number;
  /** For a revisit. */
  original: RecordPlace | undefined;
  /** Why it is no page to read, as a summary says it. */
  reasonToSkip: string | undefined;
}

const ENTRIES_PER_QUERY = 500;

function reasonToSkip(
  { entry, original, status }: ResolvedEntry,
  isInRange: boolean,
  kinds?: PageKinds,
): string | undefined {
  if (!/^https?:/.test(entry.url)) return "not http(s)";
  if (!isInRange) return "outside the dates";
  if (entry.method) return PAGELESS;
  if (entry.needer && kinds !== "files") return NEEDED;
  if (!original) return ORPHANS;
  if (!isSuccess(status)) return "not 2xx";
  if (isRobotsFile(entry.url, original.mime, kinds)) return ROBOTS_FILES;
  return mayBeOfKind(original.mime, kinds) ? undefined : notOfKind(kinds);
}

export class FiledPages {
  private constructor(
    private readonly catalog: Catalog,
    private readonly kinds: PageKinds | undefined,
  ) {}

  /** Indexes the files, unless that was done before. The same index serves to find their revisits' originals. */
  static async open(
    files: FileInput[],
    originals: string[],
    signal: AbortSignal,
    kinds?: PageKinds,
  ): Promise<FiledPages> {
    const paths = files.map(({ volume }) => volume.path);
    return new FiledPages(await catalogOfOriginals(await openOriginals([...paths, ...originals], signal)), kinds);
  }

  /** Which of its file's volumes this is, or -1 if the file couldn't be indexed. */
  numberOf({ volume }: FileInput): number {
    return this.catalog.volumes(absolutePath(volume.path)).findIndex(({ start }) => start === volume.start);
  }

  /** Its captures, as they lie in it. */
  async *capturesIn(file: FileInput, range: Period | undefined): AsyncGenerator<FiledCapture> {
    const { catalog } = this;
    const [name, number] = [absolutePath(file.volume.path), this.numberOf(file)];
    // A file that is still being written may have grown since it was opened.
    const clauses = `file = (SELECT file FROM files WHERE name = ?) AND volume = ? AND offset < ? AND captures.rowid > ?
      ORDER BY captures.rowid LIMIT ${ENTRIES_PER_QUERY}`;
    for (let after: number | undefined = 0; after !== undefined; await catalog.giveWay()) {
      const entries: FiledEntry[] = catalog.entries(clauses, name, number, file.volume.size, after);
      for (const entry of entries) {
        const { url, key, offset, skip } = entry;
        const resolved = resolvedEntry(catalog, entry);
        const { original, status } = resolved;
        const instant = instantOf(entry.timestamp);
        yield {
          ...{ url, key, offset, skip, instant },
          tie: tieBreak({ url, digest: original?.digest ?? "", status }),
          original: entry.refers && original ? this.#placeOf(original) : undefined,
          reasonToSkip: reasonToSkip(resolved, !range || distance(instant, range) === 0, this.kinds),
        };
      }
      after = entries[ENTRIES_PER_QUERY - 1]?.row;
    }
  }

  /** How many of its revisits have no original, and may be pages for all that their own heads say. */
  async orphansIn(file: FileInput, range: Period | undefined): Promise<number> {
    let count = 0;
    for await (const { offset, skip, reasonToSkip } of this.capturesIn(file, range)) {
      if (
        reasonToSkip === ORPHANS &&
        !reasonInHead(await readRecordAt(file.volume, { offset, skip }), range, this.kinds)
      )
        count++;
    }
    return count;
  }

  /** A failure for each damaged place. Those of a WACZ all come with its first volume. */
  *damageIn(file: FileInput): Generator<ParsedInput> {
    const { name, volume, carried } = file;
    if (this.numberOf(file) !== 0) return;
    for (const { error } of damageIn(this.catalog, () => name, absolutePath(volume.path))) {
      yield { ...unusable(name, error), carried };
    }
  }

  #placeOf({ name, volume, offset, skip }: FiledEntry): RecordPlace | undefined {
    const holder = this.catalog.volumes(name)[volume];
    return holder && { volume: holder, offset, skip };
  }
}
