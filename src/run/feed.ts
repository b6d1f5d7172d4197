import { createHash } from "node:crypto";
import { withoutCredentials } from "../model/urls.js";
import { abortable } from "../net/waiting.js";
import type { OpenInputs } from "./inputs/inputs.js";
import type { Report } from "./progress.js";
import type { FileInput, ParsedInput, Placed } from "./unit.js";

/** A run's sources in order, with a view of those still to come. */
export interface Feed {
  next(): Promise<Placed<ParsedInput> | undefined>;
  /** The archive files among all sources. What can be read only once is read to its end for this, and held. */
  files(): Promise<string[]>;
  /** The sources that are whole files, in order. To be asked before the first `next`. */
  volumes(): Promise<FileInput[]>;
}

const fileOf = (source: ParsedInput): string | undefined =>
  source.kind === "file" ? source.volume.path : source.kind === "record" ? source.path : undefined;

/** Gives each source its number, and a digest by which a resumed run knows it and all before it. */
async function* numbered(sources: AsyncIterable<ParsedInput>): AsyncGenerator<Placed<ParsedInput>> {
  let digest = "";
  let source = 0;
  for await (const unit of sources) {
    // A piped file lies somewhere else each time, and messages may be reworded.
    const identity =
      unit.kind === "file"
        ? { ...unit, volume: { ...unit.volume, path: unit.name } }
        : unit.kind === "settled"
          ? unit.failures.map(({ input }) => input)
          : unit;
    const text = digest + withoutCredentials(JSON.stringify(identity));
    digest = createHash("sha256").update(text).digest("base64url").slice(0, 16);
    yield { unit, position: { source: source++, digest } };
  }
}

export function feedOf(inputs: OpenInputs, signal: AbortSignal): Feed {
  const sources = numbered(inputs.sources());
  const files = new Set<string>();
  const note = (source: ParsedInput): void => {
    const file = fileOf(source);
    if (file !== undefined) files.add(file);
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
  return {
    next: () => (taken < early.length ? (early[taken++] as ReturnType<typeof read>) : read()),
    async files() {
      await readAhead(note);
      return [...files];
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
