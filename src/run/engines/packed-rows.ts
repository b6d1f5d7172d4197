import { type PackedBatch, unpacked } from "../../model/packed.js";
import type { Batch } from "../../model/rows.js";
import type { PageRows } from "./page-work.js";

/** A page's rows that stay packed where they go straight into a table file, and are a plain batch to all others. */
export class PackedRows implements PageRows {
  constructor(readonly packed: PackedBatch) {}

  get batch(): Batch {
    return unpacked(this.packed);
  }
}
