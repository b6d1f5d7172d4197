import { setImmediate } from "node:timers/promises";
import { crc32 } from "node:zlib";
import { type Bytes, fileBytes } from "../../storage/bytes.js";
import { inflateFrom } from "./members.js";
import type { Volume } from "./record.js";
import type { Run } from "./runs.js";
import { streamBytes } from "./stream-bytes.js";

/** A volume's bytes, with the compression of a WACZ undone. */
export function volumeBytes({ path, start, size, packed }: Omit<Volume, "format" | "gzipped">): Bytes {
  if (!packed) return fileBytes(path, start, size);
  return streamBytes(() => inflateFrom(fileBytes(path, start, packed.size), 0), size);
}

/** What can be inflated of a plain file that a WACZ compressed, if it fails the WACZ's checksum. */
export async function faultyPacking(volume: Volume, signal?: AbortSignal): Promise<Run | undefined> {
  const { path, start, packed, gzipped } = volume;
  if (!packed || gzipped) return undefined;
  const pieces = inflateFrom(fileBytes(path, start, packed.size), 0);
  let [crc, size] = [0, 0];
  let step = pieces.next();
  for (; !step.done; step = pieces.next()) {
    crc = crc32(step.value, crc);
    size += step.value.length;
    await setImmediate();
    signal?.throwIfAborted();
  }
  if (crc === packed.crc && size === volume.size) return undefined;
  const fault = typeof step.value === "number" ? "checksum" : "corrupt";
  return { content: volumeBytes({ ...volume, size }), checked: 0, end: 0, fault };
}
