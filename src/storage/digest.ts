import { createHash } from "node:crypto";

export interface FileDigest {
  sha256: string;
  bytes: number;
}

export async function digestOfChunks(chunks: AsyncIterable<Uint8Array>): Promise<FileDigest> {
  const hash = createHash("sha256");
  let bytes = 0;
  for await (const chunk of chunks) {
    hash.update(chunk);
    bytes += chunk.length;
  }
  return { sha256: hash.digest("hex"), bytes };
}
