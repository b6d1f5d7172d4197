import type { PackedBatch } from "../../model/packed.js";
import type { Batch, Column } from "../../model/rows.js";

export type TableFormat = "csv" | "tsv" | "jsonl" | "parquet";

/** How a table is written, as plain data. */
export interface Encoding {
  format: TableFormat;
  gzip: boolean;
  /** Leaves text that a spreadsheet would run as it is. */
  exact: boolean;
  columns: Column[];
}

/** Rows as bytes that mean the same wherever in the file they lie. */
export interface RowBlock {
  bytes: Uint8Array;
  rows: number;
  /** What the file's foot must know of the block, as JSON. */
  meta?: unknown;
}

/** A table file is a head, any number of blocks and a foot, so it can be cut at a block and continued. */
export interface TableCodec {
  /** Whether small blocks are costly, as in compressed formats, so that rows should be gathered first. */
  readonly gathers: boolean;
  head(): Uint8Array;
  encode(batches: readonly PackedBatch[]): RowBlock;
  /** The rows of a block. Text formats but JSONL give every cell as text. */
  decode(block: RowBlock): Promise<Batch>;
  /** `offset` is where the block starts in the file. Blocks without `meta` are not passed. */
  foot(blocks: readonly { offset: number; rows: number; meta: unknown }[]): Uint8Array;
}
