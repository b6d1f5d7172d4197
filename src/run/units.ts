import { mementoUri } from "../model/archive.js";
import { costsOneInput, type PlainFailure, plainError } from "../model/failures.js";
import { withoutCredentials } from "../model/urls.js";
import type { Reader } from "../read/reader.js";
import { type Choice, chosenMementos, queryOf } from "./listing.js";
import { ranges } from "./ranges.js";
import type { Listing, PageUnit, ParsedInput, Placed } from "./unit.js";

const ODD_LINES_SHOWN = 20;

export interface Expansion {
  reader: Reader;
  choice: Choice;
  signal: AbortSignal;
  onNotice: ((text: string) => void) | undefined;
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
    const mementos = reader.archives.list({ ...queryOf(listing), signal, onOddLine }, listing.archives);
    const counting = { ...choice, onUnknown: () => void unknown++ };
    for await (const { memento, cursor } of chosenMementos(mementos, counting, after)) {
      const { url, timestamp, archive } = memento;
      const unit: PageUnit = { kind: "memento", url, timestamp, archive, listed: memento, carried };
      last = cursor;
      yield { unit, position: { ...position, cursor }, again: { unit } };
    }
  } catch (error) {
    if (!costsOneInput(error)) throw error;
    failures.push({
      input,
      error: plainError(error),
      page: { url: input, readFrom: mementoUri(listing.archives[0] ?? "", "*", withoutCredentials(listing.url)) },
      carried,
    });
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
