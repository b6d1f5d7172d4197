// Which archives the runs that filled a collection asked. Another machine has other defaults, and lacks their folders.
import { closeSync, type Dirent, openSync, readdirSync, readSync } from "node:fs";
import { basename, join } from "node:path";
import { constants, gunzipSync } from "node:zlib";
import { STATE_FOLDER } from "./files.js";
import { isOwnWarc, wasBegunBy } from "./layout.js";

/** The name of the line in a WARC's `warcinfo` record that holds its `RunNote`. */
export const RUN_FIELD = "backtrawl-run";
/** Enough of a WARC for its `warcinfo` record and the header of the next. */
const START_BYTES = 8192;

export interface RunNote {
  step?: string;
  /** The archives as the user named them. Empty if the default was taken. */
  named: readonly string[];
  archives: readonly string[];
}

/** The WARCs that backtrawl wrote in a folder and in those below it, as a crawl's are, the newest first. */
export function ownWarcsUnder(folder: string): string[] {
  const found: string[] = [];
  for (const left = [folder]; left.length > 0; ) {
    const parent = left.pop() as string;
    for (const entry of entriesOf(parent)) {
      // A collection's WARCs may lie on another disk.
      const isLinked = parent === folder && entry.name === "archive";
      if (isLinked || (entry.isDirectory() && entry.name !== STATE_FOLDER)) left.push(join(parent, entry.name));
      else if (isOwnWarc(entry.name)) found.push(join(parent, entry.name));
    }
  }
  return found.sort((a, b) => (basename(a) < basename(b) ? 1 : -1));
}

/** What lies in a folder that can't be read counts as not kept. */
function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

/** Earlier releases left no note, but their first copy names its archive. Undefined if the file tells nothing. */
function noteOf(path: string): RunNote | undefined {
  let file: number | undefined;
  try {
    file = openSync(path, "r");
    const start = Buffer.alloc(START_BYTES);
    const packed = start.subarray(0, readSync(file, start));
    const text = gunzipSync(packed, { finishFlush: constants.Z_SYNC_FLUSH }).toString();
    const [, info = "", next = ""] = text.split("\r\n\r\n").filter(Boolean);
    const noted = new RegExp(`^${RUN_FIELD}: (.*)`, "m").exec(info)?.[1];
    const { step, named = [], archives } = noted ? JSON.parse(noted) : { step: undefined, archives: archivesIn(next) };
    return archives.length > 0 ? { step, named: named.map(String), archives: archives.map(String) } : undefined;
  } catch {
    return undefined;
  } finally {
    if (file !== undefined) closeSync(file);
  }
}

const archivesIn = (header: string): string[] => /^Backtrawl-Archive: (.*)/m.exec(header)?.slice(1) ?? [];

/** Whether the run gave these names. A rerun spells a folder's path otherwise. */
const hasNames = (note: RunNote, named: readonly string[]): boolean =>
  named.length === note.named.length &&
  named.every((name, at) => name === note.named[at] || note.archives[at]?.startsWith("file:"));

/**
 * The addresses that these names, or no name, stood for when the collection was filled. `usual` is the address of
 * this machine's default, which goes first if a run had it too. Undefined if no run tells.
 */
export function archivesOfRun(
  collection: string,
  { step, named, before }: Omit<RunNote, "archives"> & { before?: number },
  usual: string,
): readonly string[] | undefined {
  const notes = ownWarcsUnder(collection)
    .filter((path) => wasBegunBy(path, before))
    .flatMap((path) => noteOf(path) ?? []);
  const alike = notes.filter((note) => note.named.join("\n") === named.join("\n"));
  const own = step === undefined ? undefined : notes.find((note) => note.step === step);
  if (own) return hasNames(own, named) ? own.archives : undefined;
  if (named.length > 0) return alike[0]?.archives;
  return (alike.find(({ archives }) => archives[0] === usual) ?? alike[0] ?? notes[0])?.archives;
}
