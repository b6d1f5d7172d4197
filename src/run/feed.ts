import { createHash } from "node:crypto";
import { surtKey } from "../formats/cdxj.js";
import { withoutCredentials } from "../model/urls.js";
import { abortable } from "../net/waiting.js";
import { spillingMap } from "../storage/spilling-map.js";
import type { OpenInputs } from "./inputs/inputs.js";
import type { Report } from "./progress.js";
import { cursorOf, type FileInput, type ParsedInput, type Placed } from "./unit.js";

/** A run's sources in order, with a view of those still to come. */
export interface Feed {
  next(): Promise<Placed<ParsedInput> | undefined>;
  /** The archive files among all sources. What can be read only once is read to its end for this, and held. */
  files(): Promise<string[]>;
  /** The sources that are whole files, in order. To be asked before the first `next`. */
  volumes(): Promise<FileInput[]>;
  /** Whether any source names another capture of this one's URL and period. It reads ahead as `files` does. */
  sharesItsPeriod(source: ParsedInput): Promise<boolean>;
  close(): void;
}

const fileOf = (source: ParsedInput): string | undefined =>
  source.kind === "file" ? source.volume.path : source.kind === "record" ? source.path : undefined;

const periodKeyOf = (source: ParsedInput): string | undefined =>
  source.kind === "memento" && source.period ? `${surtKey(source.url)} ${source.period.start}` : undefined;

/** What names a source, apart from how it is read. A piped file lies somewhere else each time, and messages may be reworded. */
function identityOf(source: ParsedInput): unknown {
  switch (source.kind) {
    case "file":
      return { ...source, volume: { ...source.volume, path: source.name } };
    case "settled":
      return source.failures.map(({ input }) => input);
    case "memento":
      return { ...source, isLink: undefined, isBad: undefined, period: undefined };
    case "record":
      return { ...source, place: source.place && cursorOf(source.place), original: undefined, isBad: undefined };
    default:
      return source;
  }
}

/** Gives each source its number, and a digest by which a resumed run knows it and all before it. */
async function* numbered(sources: AsyncIterable<ParsedInput>): AsyncGenerator<Placed<ParsedInput>> {
  let digest = "";
  let source = 0;
  for await (const unit of sources) {
    const text = digest + withoutCredentials(JSON.stringify(identityOf(unit)));
    digest = createHash("sha256").update(text).digest("base64url").slice(0, 16);
    yield { unit, position: { source: source++, digest } };
  }
}

export function feedOf(inputs: OpenInputs, signal: AbortSignal): Feed {
  const sources = numbered(inputs.sources());
  const files = new Set<string>();
  const [seen, shared] = [spillingMap(), spillingMap()];
  let notingAll: Promise<void> | undefined;
  const note = (source: ParsedInput): void => {
    const file = fileOf(source);
    if (file !== undefined) files.add(file);
    const key = periodKeyOf(source);
    if (key && "timestamp" in source && seen.update(`${key} ${source.timestamp}`) && !seen.update(key))
      shared.update(key);
  };
  const read = async (): Promise<Placed<ParsedInput> | undefined> => {
    const { done, value } = await abortable(sources.next(), signal);
    if (!done) note(value.unit);
    return done ? undefined : value;
  };
  const early: ReturnType<typeof read>[] = [];
  let taken = 0;
  async function readAhead(see: (source: ParsedInput) => void): Promise<void> {
    if (inputs.again) for await (const source of inputs.again()) see(source);
    else {
      for (early.push(read()); ; early.push(read())) {
        const source = await early.at(-1);
        if (!source) return;
        see(source.unit);
      }
    }
  }
  function noteAll(): Promise<void> {
    notingAll ??= readAhead(note);
    return notingAll;
  }
  return {
    next: () => (taken < early.length ? (early[taken++] as ReturnType<typeof read>) : read()),
    async files() {
      await noteAll();
      return [...files];
    },
    async sharesItsPeriod(source) {
      await noteAll();
      return shared.has(periodKeyOf(source) ?? "");
    },
    close() {
      seen.close();
      shared.close();
    },
    async volumes() {
      const volumes: FileInput[] = [];
      await readAhead((source) => source.kind === "file" && volumes.push(source));
      return volumes;
    },
  };
}

/** Counts the inputs from number `first` on, in a reading of its own, so that progress can say how much is left. */
export async function survey(
  inputs: OpenInputs,
  first: number,
  report: Report,
  signal: AbortSignal,
  measure = (source: ParsedInput): number | undefined => (source.kind === "file" ? source.volume.size : 0),
): Promise<void> {
  if (!inputs.again) return;
  let [seen, totalInputs, totalBytes, listings] = [0, 0, 0, false];
  for await (const source of inputs.again()) {
    if (signal.aborted) return;
    const bytes = measure(source);
    if (seen++ < first || bytes === undefined) continue;
    if (source.kind === "file") totalBytes += bytes;
    else totalInputs++;
    listings ||= source.kind === "listing";
  }
  report.expect(listings ? { totalBytes } : { totalInputs, totalBytes });
}
