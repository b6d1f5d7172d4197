// undici refuses much that browsers read, and has no setting for it. So it reads each connection through this, which
// finds the responses in what a server sends and passes them on well-formed, with every body in chunks.
import type { Socket } from "node:net";
import { Duplex } from "node:stream";
import { closesPage, TAIL_BYTES } from "../formats/http/cuts.js";
import { MAX_HEADER_BYTES } from "../formats/http/fields.js";
import { isHtml } from "../model/capture.js";
import { MalformedResponse } from "./faults.js";
import { type MendedHead, mendHead, STATUS_LINE } from "./response-head.js";

const EMPTY: Buffer = Buffer.alloc(0);
const LINE_END = Buffer.from("\r\n");
const LAST_CHUNK = Buffer.from("0\r\n\r\n");
const MAX_JUNK_BYTES = 4096;
const MAX_CHUNK_LINE_BYTES = 16 * 1024;
/** Pieces that are smaller on average go to undici as one. */
const WORTH_A_PIECE = 2048;
const DOCUMENT_START = /^\s*<(!doctype )?html/i;
const CHUNK_SIZE = /^[ \t]*([\da-f]{1,13})[ \t]*(;.*)?\r*\n?$/is;

/** Milliseconds to wait for more after a body that seems to go on, and for the end of what has no known end. */
const WAIT = { afterLength: 200, forEnd: 2000 };

/** `surplus` is the part of a body past its `Content-Length`, and `at length` is the moment before it. */
type Reading =
  "idle" | "head" | "length" | "at length" | "surplus" | "to close" | "size" | "chunk" | "trailer" | "over";

const isHeadBegun = (text: string): boolean => STATUS_LINE.test(text) || "HTTP/".startsWith(text.trim());

/** Whether bytes after a body's stated length are no part of it. `tail` is the end of what came before. */
function isJunk(extra: Buffer, tail: Buffer, { content, closes }: MendedHead): boolean {
  const text = extra.toString("latin1", 0, TAIL_BYTES);
  if (/^\s*HTTP\/\d|^(\r?\n)+$|^(\r\n)?0\r\n\r\n$/.test(text)) return true;
  if (content["content-encoding"] || !isHtml(content["content-type"])) return false;
  if (closesPage(tail, content)) return true;
  return !closes && /<\/\w+>\s*$/.test(tail.subarray(-TAIL_BYTES).toString("latin1")) && /^[^<>]{0,256}$/.test(text);
}

export class LenientSocket extends Duplex {
  readonly #socket: Socket;
  #reading: Reading = "idle";
  #method = "";
  #requests = 0;
  /** The start of a head, or of a line between chunks. */
  #text = "";
  #head: MendedHead = mendHead("", "HEAD");
  /** Bytes of the body so far, its first and last, and how many are left of its length or of the chunk. */
  #size = 0;
  #start = EMPTY;
  #tail = EMPTY;
  #left = 0;
  /** What undici gets next. */
  #passed: Buffer[] = [];
  #timer: NodeJS.Timeout | undefined;

  constructor(socket: Socket) {
    // A stream of bytes would join its pieces, and so copy every body once more.
    super({
      decodeStrings: false,
      readableObjectMode: true,
      readableHighWaterMark: 8,
      writableHighWaterMark: 64 * 1024,
    });
    this.#socket = socket;
    socket.on("data", (bytes: Buffer) => this.#receive(bytes));
    socket.on("error", (error) => this.#closed(error));
    socket.on("end", () => this.#closed());
    socket.on("close", () => this.#stop());
  }

  /** undici lets the process end while a connection is idle. */
  ref(): void {
    this.#socket.ref();
  }

  unref(): void {
    this.#socket.unref();
  }

  override _read(): void {
    this.#socket.resume();
  }

  override _write(chunk: Buffer | string, encoding: BufferEncoding, done: () => void): void {
    // undici sends a request only once the response before it has ended.
    if (this.#reading === "idle") {
      this.#method = chunk.slice(0, 5).toString().trim();
      this.#requests++;
      this.#reading = "head";
    }
    this.#socket.write(chunk, encoding, () => done());
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.#reading = "over";
    clearTimeout(this.#timer);
    this.#socket.destroy();
    done(error);
  }

  #receive(bytes: Buffer): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    let rest = bytes;
    while (rest.length > 0 && this.#reading !== "over") rest = this.#take(rest);
    if (this.#reading === "at length") this.#endAtLength();
    else if (this.#reading === "surplus") this.#endSurplus();
    this.#flush();
  }

  /** Reads as much as belongs to one part of a response, and returns the rest. */
  #take(bytes: Buffer): Buffer {
    switch (this.#reading) {
      case "head":
        return this.#takeHead(bytes);
      case "size":
      case "trailer":
        return this.#takeLine(bytes);
      case "length":
      case "chunk": {
        const count = Math.min(this.#left, bytes.length);
        this.#passBody(bytes.subarray(0, count));
        this.#left -= count;
        if (this.#left === 0) this.#reading = this.#reading === "chunk" ? "size" : "at length";
        return bytes.subarray(count);
      }
      case "at length":
        if (isJunk(bytes, this.#tail, this.#head)) this.#endBody();
        else this.#reading = "surplus";
        return bytes;
      case "idle":
        // Whatever else came unasked could be taken for the next response.
        if (bytes.toString("latin1").trim()) this.#stop();
        return EMPTY;
      default:
        this.#passBody(bytes);
        return EMPTY;
    }
  }

  #takeHead(bytes: Buffer): Buffer {
    const before = this.#text.length;
    const usualEnd = bytes.indexOf("\r\n\r\n");
    const taken = usualEnd < 0 ? bytes.length : usualEnd + 4;
    this.#text += bytes.toString("latin1", 0, taken);
    const start = this.#text.slice(0, MAX_JUNK_BYTES).search(STATUS_LINE);
    if (start < 0) {
      if (taken < bytes.length && this.#text.length < MAX_JUNK_BYTES) return bytes.subarray(taken);
      if (this.#text.length >= MAX_JUNK_BYTES) this.#takeHeadless();
      else if (this.#text.trim() && this.#requests === 1) this.#after(WAIT.forEnd, () => this.#takeHeadless());
      return bytes.subarray(taken);
    }
    const emptyLine = /\n\r{0,2}\n/g;
    emptyLine.lastIndex = Math.max(start, before - 3);
    const end = emptyLine.test(this.#text) ? emptyLine.lastIndex : undefined;
    if ((end ?? this.#text.length) > MAX_HEADER_BYTES) {
      this.#stop(Object.assign(new Error(), { code: "UND_ERR_HEADERS_OVERFLOW" }));
    } else if (end) this.#begin(mendHead(this.#text.slice(start, end), this.#method));
    return bytes.subarray(end ? end - before : taken);
  }

  /** The oldest servers send a page with no head at all. */
  #takeHeadless(): void {
    const text = this.#text;
    // On a connection that was used before, it is left over from the last response.
    if (this.#requests > 1) this.#stop();
    else if (DOCUMENT_START.test(text)) {
      this.#begin(mendHead("HTTP/1.0 200\nContent-Type: text/html", this.#method));
      this.#take(Buffer.from(text, "latin1"));
    } else this.#refuse("it has no status line. Check the address and its port");
  }

  #begin(head: MendedHead): void {
    this.#text = "";
    this.#head = head;
    if (head.status < 100 || head.status > 999 || head.status === 101) this.#refuse(`its status is ${head.status}`);
    if (head.status < 200 || head.status > 999) return;
    [this.#size, this.#start, this.#tail] = [0, EMPTY, EMPTY];
    this.#passed.push(Buffer.from(head.text, "latin1"));
    if (!head.hasBody) this.#reading = "idle";
    else if (head.isChunked) this.#reading = "size";
    else this.#beginUnchunked();
  }

  #beginUnchunked(): void {
    const [length] = this.#head.lengths;
    this.#left = length ?? 0;
    this.#reading = length === undefined ? "to close" : length > 0 ? "length" : "at length";
  }

  #takeLine(bytes: Buffer): Buffer {
    const end = bytes.indexOf(10) + 1;
    const line = this.#text + bytes.toString("latin1", 0, end || bytes.length);
    const rest = end ? bytes.subarray(end) : EMPTY;
    const isBlank = line.trim() === "";
    const size = CHUNK_SIZE.exec(line)?.[1];
    this.#text = end ? "" : line;
    if (this.#reading === "size" && !isBlank && size === undefined && this.#size === 0) {
      // Replay may pass on a capture's `Transfer-Encoding` with a body whose chunks were joined long ago.
      this.#text = "";
      this.#beginUnchunked();
      return Buffer.concat([Buffer.from(line, "latin1"), rest]);
    }
    if (line.length > MAX_CHUNK_LINE_BYTES || (this.#reading === "size" && !isBlank && size === undefined)) {
      this.#refuse(`its chunks are broken after ${this.#size} bytes`);
    } else if (end && this.#reading === "trailer") {
      if (isBlank) this.#endBody();
    } else if (end && size) {
      this.#left = Number.parseInt(size, 16);
      this.#reading = this.#left > 0 ? "chunk" : "trailer";
    }
    return rest;
  }

  /** A length that is too small shows only in the bytes after it, so they get a moment where there is cause for doubt. */
  #endAtLength(): void {
    const { closes, content } = this.#head;
    const endsInTag = this.#tail.includes(0x3e, -8);
    const isInDoubt = closes || (!endsInTag && DOCUMENT_START.test(this.#start.toString("latin1", 0, 64)));
    if (isInDoubt && !closesPage(this.#tail, content)) this.#after(WAIT.afterLength, () => this.#endBody());
    else this.#endBody();
  }

  /** Only the page's closing tag or the connection's end shows that a body with a wrong length is whole. */
  #endSurplus(): void {
    if (closesPage(this.#tail, this.#head.content)) {
      this.#endBody();
      this.#stop();
    } else if (!this.#head.closes) {
      this.#after(WAIT.forEnd, () => this.#stop(Object.assign(new Error(), { code: "ERR_PAST_CONTENT_LENGTH" })));
    }
  }

  #closed(error?: Error): void {
    if (this.#reading === "head" && !error && !isHeadBegun(this.#text)) {
      this.#takeHeadless();
    }
    const reading = this.#reading;
    // Of lengths that differ, the one at which the server stops was right.
    const isAtOtherLength = reading === "length" && this.#size > 0 && this.#head.lengths.includes(this.#size);
    const endsHere = reading === "to close" || reading === "surplus" || isAtOtherLength;
    if (reading === "at length" || reading === "trailer" || (endsHere && !error)) this.#endBody();
    this.#stop(error);
  }

  #passBody(bytes: Buffer): void {
    if (this.#size === 0) this.#start = bytes;
    const isTail = this.#size === 0 || bytes.length >= TAIL_BYTES;
    this.#tail = isTail ? bytes : Buffer.concat([this.#tail.subarray(-TAIL_BYTES), bytes]);
    this.#size += bytes.length;
    this.#passed.push(Buffer.from(`${bytes.length.toString(16)}\r\n`, "latin1"), bytes, LINE_END);
  }

  #endBody(): void {
    this.#reading = "idle";
    [this.#text, this.#start, this.#tail] = ["", EMPTY, EMPTY];
    this.#passed.push(LAST_CHUNK);
  }

  #flush(): void {
    const pieces = this.#passed.splice(0);
    const size = pieces.reduce((sum, piece) => sum + piece.length, 0);
    const areSmall = size < pieces.length * WORTH_A_PIECE;
    for (const piece of areSmall ? [Buffer.concat(pieces, size)] : pieces) if (!this.push(piece)) this.#socket.pause();
  }

  /** Time counts only while the socket is read, and bytes that are waiting go first. */
  #after(ms: number, act: () => void): void {
    const expire = (): void => {
      if (this.#timer !== timer || this.#reading === "over") return;
      if (this.#socket.isPaused()) this.#after(ms, act);
      else act();
      this.#flush();
    };
    const timer = setTimeout(() => setImmediate(expire), ms);
    this.#timer = timer;
  }

  #refuse(problem: string): void {
    this.#stop(new MalformedResponse(problem, this.#head.isMemento));
  }

  /** Ends the connection once undici has read what was passed on. A body that lacks its last chunk then counts as cut. */
  #stop(error?: Error): void {
    if (this.#reading === "over") return;
    this.#reading = "over";
    clearTimeout(this.#timer);
    this.#flush();
    this.#socket.destroy();
    if (error) this.prependOnceListener("end", () => this.destroy(error));
    this.push(null);
  }
}
