// A compressed archive is a row of members, each of which can be decompressed without those before it: gzip's members,
// or zstd's frames. Reading, seeking and recovery know them only through a `Codec`.
import type { ByteReader } from "../../storage/bytes.js";
import type { CompressionFault } from "./decompress.js";

/**
 * Why a member can't be trusted. `checksum` means that it inflates to its end, but to other bytes than were written.
 * Only zstd can lack a `dictionary`, or ask for too large a `window`.
 */
export type MemberFault = CompressionFault | "checksum" | "dictionary" | "window";

/** How inflating ended: at the position after the data, or with a fault at about `end`. */
export interface InflateResult {
  end: number;
  fault?: MemberFault | undefined;
  /** Set for a member that has no checksum, so that nothing vouches for its content. */
  lacksChecksum?: boolean;
}

/** A sound member's content, and the position after the member. */
export interface Member {
  content: Buffer;
  end: number;
  /** Lets a later member be written over `content`. It may be called once, and need not be. */
  release?: (() => void) | undefined;
  lacksChecksum?: boolean;
}

export type Pieces = AsyncGenerator<Buffer, InflateResult>;

export interface Codec {
  /** Whether these four or more bytes open with a member's magic. */
  opens(bytes: Buffer): boolean;
  /** The first position in [from, before) where a member seems to start, or -1. */
  next(file: ByteReader, from: number, before: number): Promise<number>;
  /** The position after any members at `at` that are meant to be passed over. */
  skip(file: ByteReader, at: number): Promise<number>;
  /** The member at a position. Undefined if it is damaged, or too large to hold. */
  inflate(file: ByteReader, at: number): Promise<Member | undefined>;
  /** Members that start in [at, before), where that is faster than one by one. `end` is how far the attempt reached. */
  inflateBatch?(file: ByteReader, at: number, before: number): Promise<{ members: Member[]; end: number }>;
  /** A member of any size piece by piece, and checked. A caller that reads only its start says how much is `wanted`. */
  pieces(file: ByteReader, at: number, wanted?: number): Pieces;
  /** The first line that a member inflates to, or more, unchecked. Empty if there is no member. */
  opening(file: ByteReader, at: number): Promise<Buffer>;
  /**
   * Tells where the damaged member keeps bytes as they are. The function gives the end of the stretch, begun at or after
   * `from`, that claims to hold the byte at `at`. Each call asks for a later byte than the last.
   */
  storedEnds(file: ByteReader, damaged: number): (from: number, at: number) => Promise<number | undefined>;
}

/** The member whose pieces these are. Undefined if it is damaged or larger than `limit`. */
export async function wholeMember(pieces: Pieces, limit: number): Promise<Member | undefined> {
  const held: Buffer[] = [];
  for (let size = 0; size <= limit; ) {
    const { done, value } = await pieces.next();
    if (done) {
      const content = held.length === 1 ? (held[0] as Buffer) : Buffer.concat(held);
      return value.fault ? undefined : { content, end: value.end, lacksChecksum: value.lacksChecksum };
    }
    held.push(value);
    size += value.length;
  }
  await pieces.return({ end: 0 });
  return undefined;
}

/**
 * Gives all that precedes corrupt data. A decoder loses what it holds when it fails, so `pass` is called again with the
 * position of the fault, and must then take care from there on.
 */
export async function* upToFault(pass: (faultAt?: number) => Pieces): Pieces {
  let given = 0;
  const result = yield* mapPieces(pass(), (piece) => {
    given += piece.length;
    return piece;
  });
  if (result.fault !== "corrupt") return result;
  return yield* mapPieces(pass(result.end), (piece) => {
    const fresh = piece.subarray(given);
    given -= piece.length - fresh.length;
    return fresh;
  });
}

/** Passes on what `change` leaves of each piece, and the result. */
export async function* mapPieces(pieces: Pieces, change: (piece: Buffer) => Buffer): Pieces {
  try {
    for (;;) {
      const { done, value } = await pieces.next();
      if (done) return value;
      const piece = change(value);
      if (piece.length) yield piece;
    }
  } finally {
    await pieces.return({ end: 0 });
  }
}

/** Hands each piece to `use`, and returns how inflating ended. */
export async function eachPiece(pieces: Pieces, use: (piece: Buffer) => void | Promise<void>): Promise<InflateResult> {
  try {
    for (;;) {
      const { done, value } = await pieces.next();
      if (done) return value;
      await use(value);
    }
  } finally {
    await pieces.return({ end: 0 });
  }
}
