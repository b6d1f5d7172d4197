import { closeSync, ftruncateSync, openSync, rmSync, writeFileSync } from "node:fs";
import { crc32 } from "node:zlib";
import type { TableCodec } from "../../formats/tables/codec.js";
import { storing } from "../../storage/errors.js";
import { layout, type Sink } from "./blocks.js";
import type { Closing, Entry, Header } from "./journal.js";

/** An output file and its journal. A block counts once the journal has its line, so a kill at any moment loses none. */
export interface TableFile extends Sink {
  /** Gives the file its foot, so that it can be read as it is. */
  close(): void;
}

export interface Paths {
  output: string;
  journal: string;
}

/** The part of an output that its journal vouches for. */
export interface Intact {
  blocks: ReturnType<typeof layout>;
  journalSize: number;
}

const lineOf = (line: Header | Entry | Closing): string => `${JSON.stringify(line)}\n`;

/** Goes on after what is intact, and drops the rest: a foot, or a torn block. */
export function continueFile({ output, journal }: Paths, { blocks, journalSize }: Intact): TableFile {
  const [notes, data] = storing(output, () => [openSync(journal, "a"), openSync(output, "a")]);
  let noted = journalSize;
  const cutBack = (): void => {
    ftruncateSync(notes, noted);
    ftruncateSync(data, blocks.size());
  };
  storing(output, cutBack);
  return {
    write({ block, position, failures, retry }) {
      const { bytes, rows, meta } = block;
      const crc = bytes.length > 0 ? crc32(bytes) : 0;
      const line = lineOf({ position, size: bytes.length, crc, rows, meta, faults: failures[0] && failures, retry });
      storing(output, () => {
        writeFileSync(data, bytes);
        writeFileSync(notes, line);
      });
      blocks.add(block, bytes.length);
      noted += Buffer.byteLength(line);
    },
    close() {
      try {
        storing(output, () => {
          cutBack();
          const foot = blocks.foot();
          writeFileSync(data, foot);
          writeFileSync(notes, lineOf({ closed: blocks.size() + foot.length }));
        });
      } finally {
        closeSync(data);
        closeSync(notes);
      }
    },
  };
}

export function startFile(paths: Paths, header: Header, codec: TableCodec): TableFile {
  const [head, line] = [codec.head(), lineOf(header)];
  // In this order, an output never lies beside a journal that is another's.
  storing(paths.output, () => {
    rmSync(paths.output, { force: true });
    writeFileSync(paths.journal, line);
    writeFileSync(paths.output, head);
  });
  return continueFile(paths, { blocks: layout(codec, head.length), journalSize: Buffer.byteLength(line) });
}
