import { type Bytes, fileBytes, streamBytes } from "./bytes.js";
import { inflateFrom } from "./members.js";
import type { Volume } from "./record.js";

/** A volume's bytes, with the compression of a WACZ undone. */
export function volumeBytes({ path, start, size, packed }: Omit<Volume, "format" | "gzipped">): Bytes {
  if (!packed) return fileBytes(path, start, size);
  return streamBytes(() => inflateFrom(fileBytes(path, start, packed.size), 0), size);
}
