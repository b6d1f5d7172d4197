import { closeSync, existsSync, fstatSync, openSync, readSync } from "node:fs";
import { crc32 } from "node:zlib";
import type { TableCodec } from "../../formats/tables/codec.js";
import { UsageError } from "../../model/errors.js";
import { layout, type Piece } from "./blocks.js";
import { checkHeader, type Header, journalLines } from "./journal.js";
import type { Intact, Paths } from "./table-file.js";

const OVER = "Choose another output, or start over with --force.";

/**
 * The pieces that earlier runs wrote, each checked against the file. `intact` grows with them.
 * What a kill or a power cut left unfinished is passed over, but a file that someone changed is refused.
 */
export async function* earlierPieces(
  { output, journal }: Paths,
  header: Header,
  codec: TableCodec,
  intact: Intact = nothingIntact(codec),
): AsyncGenerator<Piece> {
  const changed = new UsageError(`${output} can't be resumed: it was changed after backtrawl wrote it. ${OVER}`);
  const file = openSync(output, "r");
  const fileSize = fstatSync(file).size;
  const read = (offset: number, size: number): Buffer => {
    const bytes = Buffer.alloc(size);
    return bytes.subarray(0, size && readSync(file, bytes, 0, size, offset));
  };
  let [begun, torn] = [false, false];
  try {
    for await (const { line, end } of existsSync(journal) ? journalLines(journal) : []) {
      if ("format" in line) {
        checkHeader(output, line, header);
        const head = codec.head();
        const found = read(0, head.length);
        if (!found.equals(head.subarray(0, found.length))) throw changed;
        [begun, torn] = [true, found.length < head.length];
        if (!torn) intact.journalSize = end;
      } else if ("closed" in line) {
        if (torn || line.closed !== fileSize) throw changed;
      } else if (!torn) {
        const { position, size, crc, rows, meta, faults: failures = [], retry } = line;
        const bytes = read(intact.blocks.size(), size);
        torn = size > 0 && (bytes.length < size || crc32(bytes) !== crc);
        // A power cut leaves a file short, or with zeros where its last blocks should be.
        if (torn && bytes.length === size && bytes.at(-1) !== 0) throw changed;
        if (torn) continue;
        intact.blocks.add(line, size);
        intact.journalSize = end;
        yield { block: { bytes, rows, meta }, position, failures, retry };
      }
    }
    if (!begun && fileSize > 0) {
      throw new UsageError(`${output} can't be resumed: ${journal}, which says how far it got, is missing. ${OVER}`);
    }
  } finally {
    closeSync(file);
  }
}

export const nothingIntact = (codec: TableCodec): Intact => ({
  blocks: layout(codec, codec.head().length),
  journalSize: 0,
});
