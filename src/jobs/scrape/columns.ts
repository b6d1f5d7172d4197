// The names that no field may have. The web app reads them too, so this file needs nothing of Node.

import type { Column } from "../../model/rows.js";

/** The columns before the fields. */
export const LEADING: Column[] = [
  { name: "url" },
  { name: "date" },
  { name: "read_from" },
  { name: "status", type: "integer" },
];

// `memento` and `warc` too, or a page could choose the file that a later job reads.
export const RESERVED: string[] = [...LEADING.map(({ name }) => name), "error", "memento", "warc"];
