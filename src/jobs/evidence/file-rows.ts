import type { ManifestEntry } from "../../formats/manifest.js";
import type { Column } from "../../model/rows.js";

export type CaptureRow = {
  /** Null for a sealed file that is no download. */
  url: string | null;
  /** Relative to the folder, as is `warc`. Null if the download failed. */
  file: string | null;
  sha256: string | null;
  bytes: number | null;
  fetched_utc: string | null;
  /** `uploaded` is to the item, and `archived` at rmorie. */
  status: "captured" | "uploaded" | "archived" | `failed: ${string}`;
  /** The file in the item. */
  mirror: string | null;
  warc: string | null;
  /** The capture at rmorie, and its page there. */
  capture_id: string | null;
  archive: string | null;
  /** The memento that Save Page Now gave. */
  wayback: string | null;
};

export const COLUMNS: Column[] = [
  ...["url", "file", "sha256"].map((name) => ({ name })),
  { name: "bytes", type: "integer" },
  ...["fetched_utc", "status", "mirror", "warc", "capture_id", "archive", "wayback"].map((name) => ({ name })),
];

/** What uploads add to a file's row. */
export type Receipt = Partial<Record<"mirror" | "capture_id" | "archive" | "wayback", string>>;

export interface Outcome extends Receipt {
  errors?: string[];
}

export function fileRow(entry: Partial<ManifestEntry>, outcome: Outcome = {}): CaptureRow {
  const { url = null, file = null, sha256 = null, bytes = null, fetched_utc = null, warc = null } = entry;
  const { mirror = null, capture_id = null, archive = null, wayback = null, errors } = outcome;
  const done = mirror ? "uploaded" : capture_id ? "archived" : "captured";
  const status: CaptureRow["status"] = errors ? `failed: ${errors.join(" ")}` : done;
  return { url, file, sha256, bytes, fetched_utc, status, mirror, warc, capture_id, archive, wayback };
}
