// The scanner's WebAssembly, which `npm run build` compiles from the folder `assembly`. A thread has one instance of it.
import { readFileSync } from "node:fs";
import { PADDING, PAGE } from "./layout.js";
import type { Markup } from "./markup.js";

/** What `assembly/index.ts` exports. It gives 0 and 1 for false and true. */
interface ScannerCode {
  openPage(size: number): void;
  nextToken(from: number): number;
  next(from: number, svgDepth: number): number;
  seek(count: number): void;
  nextSought(from: number, svgDepth: number): number;
  listAttributes(from: number): number;
  declarationEnd(start: number, isForeign: number): number;
  contentEnd(nameStart: number, nameEnd: number, from: number): number;
  openBase(schemeEnd: number, hostEnd: number, folderEnd: number, pathEnd: number, queryEnd: number): void;
  resolve(start: number, end: number, to: number, isText: number): number;
}

/** Node's types leave WebAssembly out. */
declare const WebAssembly: {
  Module: new (bytes: Uint8Array) => object;
  Memory: new (size: { initial: number; maximum: number }) => { buffer: ArrayBuffer };
  Instance: new (module: object, imports: object) => { exports: ScannerCode };
};

const MEMORY_UNIT = 64 * 1024;
/** Room for nearly every page. It takes up memory only as far as it has been used. */
const USUAL_ROOM = 8 * 1024 * 1024;

const compiled = new WebAssembly.Module(readFileSync(new URL("./scanner.wasm", import.meta.url)));

export class Scanner {
  readonly code: ScannerCode;
  readonly bytes: Buffer;
  /** The memory as the 32-bit numbers that `layout.ts` names. */
  readonly fields: Int32Array;
  /** What has been written to the memory, so that it isn't written again. */
  pageId = -1;
  sought: object | undefined;

  constructor(readonly room: number) {
    const units = Math.ceil((PAGE + room + PADDING) / MEMORY_UNIT);
    const memory = new WebAssembly.Memory({ initial: units, maximum: units });
    this.code = { ...new WebAssembly.Instance(compiled, { env: { memory } }).exports };
    this.bytes = Buffer.from(memory.buffer);
    this.fields = new Int32Array(memory.buffer);
  }
}

let current: Scanner | undefined;

/** The scanner, with this page in its memory. That holds until it is asked for with another page. */
export function scannerOf(page: Markup): Scanner {
  return current !== undefined && current.pageId === page.id ? current : load(page);
}

function load({ id, bytes, length }: Markup): Scanner {
  // A huge page gets a new instance. Memory that has grown can't shrink, and growing slows every typed array in V8.
  const room = Math.max(length, USUAL_ROOM);
  if (current?.room !== room) current = new Scanner(room);
  current.bytes.set(bytes, PAGE);
  current.code.openPage(length);
  current.pageId = id;
  return current;
}
