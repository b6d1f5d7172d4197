// The scanner's WebAssembly, whose source is in the folder `assembly`. A thread has one instance of it.
import { compileWasm } from "../../wasm.js";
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

/** Room for nearly every page. */
const USUAL_ROOM = 8 * 1024 * 1024;

const instantiate = compileWasm<ScannerCode>(new URL("./assembly.wasm", import.meta.url));

export class Scanner {
  readonly code: ScannerCode;
  readonly bytes: Buffer;
  /** The memory as the 32-bit numbers that `layout.ts` names. */
  readonly fields: Int32Array;
  /** What has been written to the memory, so that it isn't written again. */
  pageId = -1;
  sought: object | undefined;

  constructor(readonly room: number) {
    const { code, bytes } = instantiate(PAGE + room + PADDING);
    this.code = code;
    this.bytes = bytes;
    this.fields = new Int32Array(bytes.buffer);
  }
}

let current: Scanner | undefined;

/** The scanner, with this page in its memory. That holds until it is asked for with another page. */
export function scannerOf(page: Markup): Scanner {
  return current !== undefined && current.pageId === page.id ? current : load(page);
}

function load({ id, bytes, length }: Markup): Scanner {
  // A huge page gets an instance of its own, which goes with the next page.
  const room = Math.max(length, USUAL_ROOM);
  if (current?.room !== room) current = new Scanner(room);
  current.bytes.set(bytes, PAGE);
  current.code.openPage(length);
  current.pageId = id;
  return current;
}
