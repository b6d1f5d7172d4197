// The scanner's WebAssembly, whose source is in the folder `assembly`. A thread's pages share one instance.
import { compileWasm } from "../../wasm.js";
import { PADDING, PAGE } from "./layout.js";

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

/** The room of the shared instance, and the most that is copied into it for the sake of one page. */
const SHARED_ROOM = 8 * 1024 * 1024;

const instantiate = compileWasm<ScannerCode>(new URL("./assembly.wasm", import.meta.url));

export class Scanner {
  readonly code: ScannerCode;
  readonly bytes: Buffer;
  /** The memory as the 32-bit numbers that `layout.ts` names. */
  readonly fields: Int32Array;
  /** What has been written to the memory, so that it isn't written again. */
  pageId = -1;
  sought: object | undefined;

  constructor(room: number) {
    const { code, bytes } = instantiate(PAGE + room + PADDING);
    this.code = code;
    this.bytes = bytes;
    this.fields = new Int32Array(bytes.buffer);
  }
}

let shared: Scanner | undefined;
let pagesMade = 0;

/** A page, which is copied into a scanner's memory when it is to be read there. */
export class ScannedPage {
  private readonly id = pagesMade++;
  private last: Scanner | undefined;
  private bytesCopied = 0;

  constructor(readonly bytes: Buffer) {}

  /** A scanner with this page in its memory. That holds until another page asks for one. */
  scanner(): Scanner {
    const { last } = this;
    return last !== undefined && last.pageId === this.id ? last : this.load();
  }

  /** A page gets an instance of its own if it is huge, or if other pages keep taking its place. So time stays linear. */
  private load(): Scanner {
    const { bytes } = this;
    this.bytesCopied += bytes.length;
    shared ??= new Scanner(SHARED_ROOM);
    const scanner = this.bytesCopied > SHARED_ROOM ? new Scanner(bytes.length) : shared;
    scanner.bytes.set(bytes, PAGE);
    scanner.code.openPage(bytes.length);
    scanner.pageId = this.id;
    this.last = scanner;
    return scanner;
  }
}
