import { surtKey } from "../formats/cdxj.js";
import { RemoteFileError } from "../model/errors.js";
import { abortable } from "../net/waiting.js";
import { spillingMap } from "../storage/spilling-map.js";
import { identifier, type Source } from "./identity.js";
import type { OpenInputs } from "./inputs/inputs.js";
import type { Report } from "./progress.js";
import type { FileInput, ParsedInput } from "./unit.js";

/** A run's sources in order, with a view of those still to come. */
export interface Feed {
  next(): Promise<Source | undefined>;
  /** Whether the inputs can be read again. If not, whatever looks ahead reads them to their end, and holds them. */
  isRepeatable: boolean;
  /** Looks ahead, and takes nothing from `next`. It starts at the first source, or else at the first that is held. */
  all(): AsyncIterable<Source>;
  /** The archive files among all sources. */
  files(): Promise<string[]>;
  /** The sources that are whole files, in order. To be asked before the first `next`. Throws if a server fails to give one for now. */
  volumes(): Promise<FileInput[]>;
  /** Whether any source names another capture of this one's URL and period. */
  sharesItsPeriod(source: ParsedInput): Promise<boolean>;
  close(): void;
}

const fileOf = (source: ParsedInput): string | undefined =>
  source.kind === "file" ? source.volume.path : source.kind === "record" ? source.path : undefined;

const periodKeyOf = (source: ParsedInput): string | undefined =>
  source.kind === "memento" && source.period ? `${surtKey(source.url)} ${source.period.start}` : undefined;

export function feedOf(inputs: OpenInputs, signal: AbortSignal): Feed {
  const { again } = inputs;
  const identified = identifier();
  const sources = identified(inputs.sources());
  const files = new Set<string>();
  const [seen, shared] = [spillingMap(), spillingMap()];
  const held: Promise<Source | undefined>[] = [];
  let taken = 0;
  let notingAll: Promise<void> | undefined;

  function note(source: ParsedInput): void {
    const file = fileOf(source);
    if (file !== undefined) files.add(file);
    const key = periodKeyOf(source);
    if (key && "timestamp" in source && seen.update(`${key} ${source.timestamp}`) && !seen.update(key))
      shared.update(key);
  }

  async function read(): Promise<Source | undefined> {
    const { done, value } = await abortable(sources.next(), signal);
    if (!done && !again) note(value.unit);
    return done ? undefined : value;
  }

  async function* holdingAll(): AsyncGenerator<Source> {
    for (let at = 0; ; at++) {
      held[at] ??= read();
      const source = await held[at];
      if (!source) return;
      yield source;
    }
  }

  async function lookAhead(see: (source: ParsedInput) => void): Promise<void> {
    if (again) for await (const source of again()) see(source);
    else for await (const { unit } of holdingAll()) see(unit);
  }

  function noteAll(): Promise<void> {
    notingAll ??= lookAhead(note);
    return notingAll;
  }

  return {
    next: () => (taken < held.length ? (held[taken++] as Promise<Source | undefined>) : read()),
    isRepeatable: Boolean(again),
    all: () => (again ? identified(again()) : holdingAll()),
    async files() {
      await noteAll();
      return [...files];
    },
    async sharesItsPeriod(source) {
      await noteAll();
      return shared.has(periodKeyOf(source) ?? "");
    },
    async volumes() {
      const volumes: FileInput[] = [];
      await lookAhead((source) => {
        if (source.kind === "file") volumes.push(source);
        const error = source.kind === "settled" ? source.failures[0]?.error : undefined;
        if (error?.passing && error.name === RemoteFileError.name)
          throw new RemoteFileError(
            `The shards can't be divided without the size of every file. ${error.message}`,
            true,
          );
      });
      return volumes;
    },
    close() {
      seen.close();
      shared.close();
    },
  };
}

/** Counts the inputs from number `first` on, in a reading of its own, so that progress can say how much is left. */
export async function survey(
  inputs: OpenInputs,
  first: number,
  report: Report,
  isOver: () => boolean,
  measure = (source: ParsedInput): number | undefined => (source.kind === "file" ? source.volume.size : 0),
): Promise<void> {
  if (!inputs.again) return;
  let [seen, totalInputs, totalBytes, listings] = [0, 0, 0, false];
  for await (const source of inputs.again()) {
    if (isOver()) return;
    const bytes = measure(source);
    if (seen++ < first || bytes === undefined) continue;
    if (source.kind === "file") totalBytes += bytes;
    else totalInputs++;
    listings ||= source.kind === "listing";
  }
  report.expect(listings ? { totalBytes } : { totalInputs, totalBytes });
}
