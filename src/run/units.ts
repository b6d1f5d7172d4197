import { createHash } from "node:crypto";
import type { RecordPosition } from "../formats/warc/record.js";
import { costsOneInput, type PlainFailure, plainError } from "../model/failures.js";
import { withoutCredentials } from "../model/urls.js";
import type { Reader } from "../read/reader.js";
import { isAfterLoss } from "./engines/joined.js";
import { type Choice, chosenMementos, queryOf } from "./listing.js";
import { type FileInput, type Listing, type PageUnit, type ParsedInput, type Placed, readFromOf } from "./unit.js";

/** Files are cut at multiples of this, whatever the threads, so that the output is too. */
export const RANGE_BYTES = 4 * 1024 * 1024;

const ODD_LINES_SHOWN = 20;

export interface Expansion {
  reader: Reader;
  choice: Choice;
  signal: AbortSignal;
  onNotice: ((text: string) => void) | undefined;
}

/** Gives each source its number, and a digest by which a resumed run knows it and all before it. */
export async function* numbered(sources: AsyncIterable<ParsedInput>): AsyncGenerator<Placed<ParsedInput>> {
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

export const cursorOf = ({ offset, skip }: RecordPosition): string => `${offset}+${skip}`;

/** The ranges of a file from a cursor on, up to the offset `to`. */
export function* ranges({ unit, position }: Placed<FileInput>, after = "0+0", to = Infinity): Generator<Placed> {
  const { volume } = unit;
  const [offset = 0, skip = 0] = after.split("+").map(Number);
  for (let from = { offset, skip }, seek = isAfterLoss({ offset, skip }); ; seek = true) {
    const next = Math.min((Math.floor(from.offset / RANGE_BYTES) + 1) * RANGE_BYTES, to);
    const end = next >= volume.size || volume.deflated ? undefined : next;
    yield { unit: { ...unit, kind: "range", from, seek, end }, position };
    if (end === undefined || end === to) return;
    from = { offset: end, skip: 0 };
  }
}

async function* listed(
  { unit: listing, position }: Placed<Listing>,
  { reader, choice, signal, onNotice }: Expansion,
  after?: string,
): AsyncGenerator<Placed> {
  const { carried } = listing;
  const input = withoutCredentials(listing.url) || (listing.archives[0] ?? "");
  const failures: PlainFailure[] = [];
  let last = after;
  let [oddLines, unknown] = [0, 0];
  const onOddLine = (line: string): void => {
    if (++oddLines <= ODD_LINES_SHOWN) onNotice?.(`${input}: left out this line of the index: ${line}`);
  };
  try {
    const query = { ...queryOf(listing), signal, onOddLine };
    const counting = { ...choice, onUnknown: () => void unknown++ };
    for await (const { memento, cursor } of chosenMementos(
      await reader.index(listing.archives),
      query,
      counting,
      after,
    )) {
      const { url, timestamp, archive } = memento;
      const unit: PageUnit = { kind: "memento", url, timestamp, archive, listed: memento, carried };
      last = cursor;
      yield { unit, position: { ...position, cursor }, again: { unit } };
    }
  } catch (error) {
    if (!costsOneInput(error)) throw error;
    failures.push({ input, error: plainError(error), page: { url: input, readFrom: readFromOf(listing) }, carried });
  }
  const none = last === undefined && failures.length === 0;
  if (none) onNotice?.(`${input}: the archive lists no capture that fits.`);
  const skipped = {
    "unusable index lines": oddLines,
    "revisits without their original": unknown,
    "URLs with no capture": Number(none),
  };
  yield { unit: { kind: "settled", failures, skipped, carried, closes: input }, position, again: { after: last } };
}

/** The units of a source, from after the cursor `after`. The last has no cursor, or is a file's last range. */
export async function* unitsOf(
  source: Placed<ParsedInput>,
  expansion: Expansion,
  after?: string,
): AsyncGenerator<Placed> {
  const { unit, position } = source;
  if (unit.kind === "file") yield* ranges({ unit, position }, after);
  else if (unit.kind === "listing") yield* listed({ unit, position }, expansion, after);
  else yield { unit, position, again: {} };
}
