// Compresses many small inputs in Node's thread pool. Streams and buffers are used again, since setting one up costs
// much, and V8 collects its whole heap whenever some megabytes of new buffers have piled up.
import { constants, createGzip, type Gzip, type ZlibReset } from "node:zlib";

/** On real pages, this takes 55% of the time of zlib's usual level, and its members are 9% larger. */
const LEVEL = 3;
/** Most pages fit in this. */
const BUFFER_BYTES = 256 * 1024;
const MOST_IDLE = 16;

/** Each write ends a member, and must not wait for that to be read. */
const OPTIONS = { level: LEVEL, flush: constants.Z_FINISH, chunkSize: BUFFER_BYTES, readableHighWaterMark: 2 ** 30 };

class Compressor {
  readonly #input = Buffer.allocUnsafe(BUFFER_BYTES);
  readonly #stream = createGzip(OPTIONS) as Gzip & ZlibReset;

  async member(pieces: Uint8Array[]): Promise<Buffer> {
    const stream = this.#stream;
    await new Promise<void>((resolve, reject) => {
      stream.once("error", reject).write(this.#joined(pieces), (error) => (error ? reject(error) : resolve()));
    });
    stream.removeAllListeners("error").reset();
    const chunks: Buffer[] = [];
    for (let chunk = stream.read(); chunk; chunk = stream.read()) chunks.push(chunk);
    return chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks);
  }

  close(): void {
    this.#stream.close();
  }

  #joined(pieces: Uint8Array[]): Buffer {
    if (pieces.reduce((sum, piece) => sum + piece.length, 0) > BUFFER_BYTES) return Buffer.concat(pieces);
    let end = 0;
    for (const piece of pieces) {
      this.#input.set(piece, end);
      end += piece.length;
    }
    return this.#input.subarray(0, end);
  }
}

const idle: Compressor[] = [];

/** The pieces as one gzip member. */
export async function gzipMember(pieces: Uint8Array[]): Promise<Buffer> {
  const compressor = idle.pop() ?? new Compressor();
  const member = await compressor.member(pieces);
  if (idle.length < MOST_IDLE) idle.push(compressor);
  else compressor.close();
  return member;
}
