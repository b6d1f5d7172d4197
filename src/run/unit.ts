import type { RecordPosition, Volume } from "../formats/warc/record.js";
import type { Memento, Scope } from "../model/archive.js";
import { type Period, parsePeriod } from "../model/dates.js";
import type { PlainFailure } from "../model/failures.js";
import type { Cell } from "../model/rows.js";
import { withoutFragment } from "../model/urls.js";
import type { Asker } from "../net/fetcher.js";
import type { MementoRequest } from "../read/archives.js";
import type { ReadRequest } from "../read/reader.js";
import type { RecordQuery } from "../read/records.js";

interface Carrying {
  /** The cells that its rows take over from the input table. */
  carried?: Cell[];
}

/** One page, and the way to it. */
export type PageUnit = Carrying & {
  /** Its table says that it is an error or a redirect. */
  isBad?: boolean;
  /** Set as its work begins, in a run with a collection. */
  asker?: Asker;
} & (
    | {
        kind: "live";
        url: string;
        linkedFrom?: string;
        /** For a citation: when it was made, and another way to read a URL that a line's end split. */
        at?: Period;
        unhyphenated?: string;
        /** The URL with the first word of the next line, which counts if only that answers. */
        runOn?: string;
      }
    | { kind: "near"; url: string; at: Period; archive: string }
    | ({
        kind: "memento";
        url: string;
        listed?: Memento;
        /** How it was chosen, if it is the only capture of its URL that its listing gives. */
        nearest?: NearestChoice;
        /** What a panel's row says if the period's redirects lead only to other spellings of the URL. */
        errorPage?: PlainFailure;
      } & MementoRequest)
    | ({ kind: "record"; url: string } & RecordQuery)
    | {
        kind: "saved";
        /** The file's own, unless a table gives the page's. */
        url: string;
        path: string;
        /** Whether it was found in a folder, and not named. */
        isFound?: boolean;
      }
  );

/** The records of a file that start between two offsets. */
export interface RangeUnit extends Carrying {
  kind: "range";
  volume: Volume;
  /** What `read_from` says. */
  name: string;
  from: RecordPosition;
  /** Whether `from` is a guess, since only the range before knows where its last record ends. */
  seek: boolean;
  /** Undefined for a file's last range. */
  end: number | undefined;
  /** The index in which revisits find their originals, once one has been needed. */
  originals?: string;
  /** The cursors of the only records to read, where one capture of each period is wanted. */
  only?: string[];
}

/** An input that needs no work: it failed before it became a page, or there is nothing more to it. */
export interface SettledUnit extends Carrying {
  kind: "settled";
  failures: PlainFailure[];
  skipped?: Record<string, number>;
  /** What was listed, when this closes a listing. */
  closes?: string;
}

/** A piece of work, as plain data that can go to another thread or machine. */
export type Unit = PageUnit | RangeUnit | SettledUnit;

export interface Listing extends Carrying {
  kind: "listing";
  url: string;
  scope: Scope;
  range: Period | undefined;
  archives: string[];
  /** Set when each URL stands for one capture, whatever `--per` is. */
  nearest?: NearestChoice;
}

/** Of a URL's good captures in `period`, the one nearest `aim` is taken. */
export interface NearestChoice {
  aim: number;
  period: Period;
  /** The date that was asked for, if any. */
  at?: Period;
}

export interface FileInput extends Carrying {
  kind: "file";
  volume: Volume;
  name: string;
  /** Where one capture of each period is wanted: digests of all that was chosen from and of its own picks, and a range's `only`. */
  sample?: { among: string; picks(): string; between(from: number, end: number): string[] };
}

/** One input, parsed. A listing or a file becomes many units. Journals hold digests of these, so their shape is a stored format. */
export type ParsedInput = PageUnit | SettledUnit | Listing | FileInput;

/** How far a run has come. */
export interface Position {
  /** The number of the source, from 0. */
  source: number;
  /** A digest of what the source is, and one that changes when the same source may give other rows. */
  id?: string;
  version?: string;
  /** The version of the file on a server that its rows come from. */
  remote?: string;
  /** What a journal of format 1 has in their place: a digest of all sources up to this one. */
  digest?: string;
  /** In a copy that is being mended: the number of the output's part that this one replaces. */
  was?: number;
  /** How far into a listing or file; absent once the source is done. */
  cursor?: string;
}

/** How to do a unit again. Credentials must not reach a file, so all else is taken from the inputs anew. */
export interface Retry {
  /** The memento that a listing gave. */
  unit?: PageUnit;
  /** The cursor at which a listing broke off. */
  after?: string;
}

export interface Placed<T = Unit> {
  unit: T;
  position: Position;
  /** Undefined for work that can't be done again alone. */
  again?: Retry;
}

/** Why a capture is passed over, as a summary says it. */
export const NOT_PICKED = "other captures of their period";
export const PAGELESS = "answers to other requests than GET";
export const NEEDED = "parts of drawn pages";
export const ORPHANS = "revisits without their original";
export const REPEATS = "files that were named again";
export const ONLY_REDIRECTS = "periods that only redirect";

export const cursorOf = ({ offset, skip }: RecordPosition): string => `${offset}+${skip}`;

/** The files that hold the unit's records, or its saved page. */
export function filesOf(unit: PageUnit | RangeUnit): string[] {
  if (unit.kind === "range") return [unit.volume.path];
  if (unit.kind === "saved") return [unit.path];
  if (unit.kind !== "record") return [];
  return [unit.path, ...[unit.place, unit.original].flatMap((place) => place?.volume.path ?? [])];
}

/** What the Reader is asked for. */
export function requestOf(unit: PageUnit): ReadRequest {
  const url = withoutFragment(unit.url);
  switch (unit.kind) {
    case "live":
      return { url, linkedFrom: unit.linkedFrom };
    case "near":
      return { url, at: unit.at };
    case "memento": {
      const { archive, timestamp, isLink, redirects, listed } = unit;
      const period = unit.period ?? (listed && parsePeriod(timestamp));
      return { url, memento: { archive, timestamp, isLink, period, redirects, digest: listed?.digest } };
    }
    case "record":
      return { url: unit.url, record: unit };
    case "saved":
      return { url, saved: unit.path };
  }
}
