import { closeSync, openSync, readSync } from "node:fs";

/** Bytes that can be read at any position: a file, or what inflates from one. */
export interface Bytes {
  readonly size: number;
  /** From `at` on, at least `count` bytes or all that are left. What it returns is never overwritten. */
  read(at: number, count: number): Buffer;
  /** The same bytes, for a reader that must not move this one's window. */
  aside(): Bytes;
}

const FIRST_WINDOW = 16 * 1024;
export const WINDOW: number = 1024 * 1024;

export function memoryBytes(buffer: Buffer): Bytes {
  const bytes: Bytes = { size: buffer.length, read: (at) => buffer.subarray(at), aside: () => bytes };
  return bytes;
}

export function firstBytes(bytes: Bytes, size: number): Bytes {
  return {
    size,
    read: (at, count) => bytes.read(at, count).subarray(0, Math.max(size - at, 0)),
    aside: () => firstBytes(bytes.aside(), size),
  };
}

/** Bytes from a source that is read a window at a time. Windows grow while they follow each other. */
export function windowedBytes(fill: (window: Buffer, at: number) => void, size: number): Bytes {
  let window = Buffer.alloc(0);
  let from = -1;
  return {
    size,
    aside: () => windowedBytes(fill, size),
    read(at, count) {
      const wanted = Math.min(count, size - at);
      if (wanted <= 0) return window.subarray(0, 0);
      if (at < from || at + wanted > from + window.length) {
        const follows = at >= from && at <= from + window.length;
        const ahead = Math.max(follows ? Math.min(window.length * 4, WINDOW) : 0, FIRST_WINDOW);
        const fresh = Buffer.allocUnsafeSlow(Math.min(Math.max(wanted + FIRST_WINDOW, ahead), size - at));
        fill(fresh, at);
        window = fresh;
        from = at;
      }
      return window.subarray(at - from);
    },
  };
}

/** Where the file has shrunk, zeros make the missing records damage. */
export function fillFrom(file: number, window: Buffer, at: number): void {
  let filled = 0;
  for (let got = 1; got > 0 && filled < window.length; filled += got) {
    got = readSync(file, window, filled, window.length - filled, at + filled);
  }
  window.fill(0, filled);
}

/** The file is open only during a read, so nothing needs closing. */
export function fileBytes(path: string, start: number, size: number): Bytes {
  return windowedBytes((window, at) => {
    const file = openSync(path, "r");
    try {
      fillFrom(file, window, start + at);
    } finally {
      closeSync(file);
    }
  }, size);
}

/** The first position of `needle` in [from, before), or -1. */
export function find(bytes: Bytes, needle: Buffer, from: number, before: number): number {
  for (let at = from; at < before && at + needle.length <= bytes.size; ) {
    const window = bytes.read(at, needle.length * 2).subarray(0, before - at + needle.length - 1);
    const index = window.indexOf(needle);
    if (index >= 0) return at + index;
    at += window.length - needle.length + 1;
  }
  return -1;
}

export function textAt(bytes: Bytes, at: number, count: number): string {
  return bytes.read(at, count).toString("latin1", 0, count);
}

export function afterLineEnds(bytes: Bytes, from: number): number {
  let at = from;
  while (at < bytes.size) {
    const window = bytes.read(at, 1);
    let index = 0;
    while (window[index] === 13 || window[index] === 10) index++;
    at += index;
    if (index < window.length) break;
  }
  return at;
}
