// Does again, in their place, the parts of an output that failed for a transient cause or are still to be read.
import { existsSync } from "node:fs";
import { UsageError } from "../../model/errors.js";
import { finished } from "../finish.js";
import type { Source } from "../identity.js";
import type { KeptPart, PlacedPart } from "../part.js";
import type { Session } from "../session.js";
import type { Placed } from "../unit.js";
import { copyFor, discardCopy, swapInCopy, writeCopy } from "./copy.js";
import { EarlierOutput, type EarlierPart, holeAt } from "./earlier.js";
import type { Output } from "./journal.js";
import { continueFile } from "./table-file.js";

export const needsMending = ({ note }: EarlierPart): boolean => Boolean(note.retry ?? note.unchecked);

/** Last steps see the part's rows as they first saw them, since those before it may have changed. */
async function keptPart(part: EarlierPart, earlier: EarlierOutput, { steps }: Session): Promise<PlacedPart> {
  const copy = await earlier.copyOf(part, steps.length > 0 ? await earlier.rowsOf(part) : undefined);
  const { position, batches, unfiltered } = copy;
  return {
    ...copy,
    position: { ...position, was: part.ordinal },
    batches: unfiltered ?? batches,
    unfiltered: undefined,
    unchecked: undefined,
  };
}

/** Writes the mended copy. `sources` has, in order, at least those that are to be read again. */
export async function mend(session: Session, earlier: EarlierOutput, sources: AsyncIterable<Source>): Promise<void> {
  const { output } = earlier;
  const coming = sources[Symbol.asyncIterator]();

  async function sourceOf({ note: { position } }: EarlierPart): Promise<Source> {
    for (let next = await coming.next(); !next.done; next = await coming.next()) {
      const { position: own } = next.value;
      if (own.source === position.source && own.id === (position.id ?? own.id)) return next.value;
    }
    throw new UsageError(`The inputs changed while ${output.paths.output} was being resumed. Run it again.`);
  }

  async function* work(): AsyncGenerator<Placed | KeptPart> {
    for await (const part of earlier.parts()) {
      const { retry } = part.note;
      const position = { ...part.note.position, was: part.ordinal };
      if (!retry) yield { kept: () => keptPart(part, earlier, session) };
      else if (retry.unit) yield { unit: retry.unit, position, again: retry };
      else yield* session.unitsOf({ unit: (await sourceOf(part)).unit, position }, retry.after);
    }
  }

  const parts = session.parts(work(), { encoding: output.header.encoding, resumed: true });
  await writeCopy(output, finished(parts, session)).finally(() => coming.return?.());
}

/** The output's parts after the last one that the copy has. What is left of a hole that it was filling is a hole. */
async function* restOf(
  earlier: EarlierOutput,
  { was = 0, cursor }: PlacedPart["position"],
): AsyncGenerator<PlacedPart> {
  let unchecked: true | undefined = true;
  for await (const part of earlier.parts()) {
    const { position, retry } = part.note;
    const isHalfFilled = part.ordinal === was && retry && !retry.unit && cursor !== undefined;
    if (part.ordinal <= was && !isHalfFilled) continue;
    const copy = isHalfFilled ? holeAt(position, cursor) : await earlier.copyOf(part);
    yield { ...copy, position: { ...copy.position, was: part.ordinal }, unchecked: unchecked ?? copy.unchecked };
    unchecked = undefined;
  }
}

/** Mending can take days. If it was stopped, this completes its copy with the rest of the output, and swaps that in. */
export async function takeUpMending(output: Output): Promise<void> {
  const copy = copyFor(output);
  if (!Object.values(copy.paths).every(existsSync)) return discardCopy(output);
  const isWhole = await EarlierOutput.read(output, async (earlier) => {
    const reached = await EarlierOutput.read(copy, async (begun) => {
      let last: EarlierPart | undefined;
      for await (const part of begun.parts()) last = part;
      return last && { position: last.note.position, intact: begun.intact };
    }).catch((error: unknown) => {
      if (!(error instanceof UsageError)) throw error;
    });
    if (reached?.position.was === undefined) return false;
    await writeCopy(output, restOf(earlier, reached.position), continueFile(copy.paths, reached.intact));
    return true;
  });
  if (isWhole) swapInCopy(output);
  else discardCopy(output);
}
