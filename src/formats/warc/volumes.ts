import { access, constants, stat } from "node:fs/promises";
import { fileBytes, memoryBytes } from "../../storage/bytes.js";
import type { Volume } from "./record.js";
import { sniff } from "./sniff.js";
import { isZip, opensLikeWacz, waczVolumes } from "./wacz.js";

export { volumeName } from "./items.js";

/** Whether the first bytes of a stream, 64 KB or all of it, are those of a WARC, ARC or WACZ file. */
export function isArchiveHead(head: Uint8Array): boolean {
  const bytes = memoryBytes(Buffer.from(head.buffer, head.byteOffset, head.length));
  return isZip(bytes) ? opensLikeWacz(bytes) : sniff(bytes, "") !== undefined;
}

/** What there is to read in a file, told by its bytes. Undefined if it is no archive. */
export async function volumesOf(path: string): Promise<Volume[] | undefined> {
  // What has no size is never opened, and a folder that is closed to this user may have none.
  await access(path, constants.R_OK);
  const { size } = await stat(path);
  const file = fileBytes(path, 0, size);
  if (isZip(file)) return waczVolumes(path, file);
  const kind = sniff(file, path);
  const isWaczByName = /\.wacz$/i.test(path) && size > 0;
  // A zip file is read from its end, so one whose start is damaged may still open.
  if (isWaczByName && (!kind || file.read(Math.max(size - 22, 0), 22).includes("PK\x05\x06")))
    return waczVolumes(path, file);
  return kind && [{ path, start: 0, size, ...kind }];
}
