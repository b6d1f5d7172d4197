// What is done with a server's responses for a file: a range of it goes into memory, or all of it into a temporary file.

import { closeSync, ftruncateSync, openSync, writeFileSync } from "node:fs";
import { isHtml } from "../../model/capture.js";
import { RemoteFileError, UnavailableError } from "../../model/errors.js";
import { contentRange } from "../../net/byte-ranges.js";
import { cutError } from "../../net/faults.js";
import type { FetchResponse, RangeSink } from "../../net/fetcher.js";
import { storing } from "../../storage/errors.js";
import { endsInDamage } from "./copies.js";

/** What a response says of the file's state. What it leaves out is not compared. */
export interface Validators {
  size?: number;
  etag?: string;
  modified?: string;
}

const isEncoded = ({ headers }: FetchResponse): boolean => !/^(identity)?$/i.test(headers["content-encoding"] ?? "");

function validatorsOf(response: FetchResponse): Validators {
  const { etag, "last-modified": modified, "content-length": length } = response.headers;
  const whole = response.status === 200 && length && !isEncoded(response) ? Number(length) : undefined;
  // A server that compresses a response weakens its tag, or adds to it.
  return { size: whole ?? contentRange(response)?.size, etag: etag?.replace(/^W\/|-gzip(?="$)/g, ""), modified };
}

/** A login page or another mirror looks like a change too, so the user is not told to give up the rows so far. */
export const changedError = (name: string): RemoteFileError =>
  new RemoteFileError(
    `${name} changed on its server while it was being read, or the server sent something else in its place. ` +
      "The rest of it is left out. Run the command again with --resume.",
  );

export function requireSame(name: string, known: Validators, found: Validators): void {
  const differs = (key: keyof Validators): boolean => (known[key] ?? found[key]) !== (found[key] ?? known[key]);
  if (differs("size") || differs("etag") || differs("modified")) throw changedError(name);
}

/** The body of a 206 response, which has to start at `at` and be as long as it says. */
async function* rangeBody(name: string, response: FetchResponse, at: number): AsyncGenerator<Uint8Array> {
  const { first = -1, last = -1, size = Infinity } = contentRange(response) ?? {};
  const wrong = (): RemoteFileError =>
    new RemoteFileError(
      `${name} can't be read: its server sends another range than the one requested, which starts at byte ${at}. ` +
        "Try again with --resume, or download the file and give its path.",
      true,
    );
  let left = last + 1 - first;
  if (first !== at || left < 1 || last >= size || Number(response.headers["content-length"] ?? left) !== left)
    throw wrong();
  for await (const chunk of response.raw()) {
    left -= chunk.length;
    if (left < 0) throw wrong();
    yield chunk;
  }
  if (left > 0) throw cutError(response.url);
}

/** The file's bytes in [from, to), or up to its end. `known` is what earlier responses have said of it. */
export class Slice implements RangeSink {
  reached = 0;
  /** Set if the server sends no ranges that can be used. */
  isRefused = false;
  /** The `Content-Encoding` that came with the bytes. */
  encoding: string | undefined;
  readonly #buffer: Buffer;

  constructor(
    private readonly name: string,
    private readonly from: number,
    to: number,
    public known?: Validators,
  ) {
    this.#buffer = Buffer.allocUnsafeSlow(to - from);
  }

  get bytes(): Buffer {
    return this.#buffer.subarray(0, this.reached);
  }

  range(): string {
    return `bytes=${this.from + this.reached}-${this.from + this.#buffer.length - 1}`;
  }

  async take(response: FetchResponse): Promise<boolean> {
    const { name, from } = this;
    const { status, headers, url } = response;
    if (status === 200 && isHtml(headers["content-type"]))
      throw new UnavailableError(`${new URL(url).host} sent a web page in its place.`);
    // No range fits a file that is empty, or that has shrunk.
    const found = status === 416 ? { size: 0 } : validatorsOf(response);
    this.known ??= found;
    requireSame(name, this.known, found);
    if (status === 416) return true;
    const range = contentRange(response);
    const isPacked = range && isEncoded(response) && Number(headers["content-length"]) !== range.last + 1 - range.first;
    this.isRefused = status === 200 || isPacked === true || (range !== undefined && this.known.size === undefined);
    if (this.isRefused) return true;
    if (isEncoded(response)) this.encoding = headers["content-encoding"];
    const wanted = Math.min(this.#buffer.length, (this.known.size ?? Infinity) - from);
    for await (const chunk of rangeBody(name, response, from + this.reached)) {
      const taken = chunk.subarray(0, wanted - this.reached);
      this.#buffer.set(taken, this.reached);
      this.reached += taken.length;
      if (taken.length < chunk.length) break;
    }
    return this.reached === wanted;
  }
}

/** All of the file as it is sent, in the file at `path`. */
export class Copy implements RangeSink {
  reached = 0;
  known: Validators = {};
  encoding: string | undefined;
  #size = 0;

  constructor(
    private readonly name: string,
    readonly path: string,
  ) {}

  /** A server that has sent the whole file for a range may yet send the rest of it. */
  range(): string | undefined {
    return this.#size > 0 && this.known.size !== undefined ? `bytes=${this.#size}-` : undefined;
  }

  async take(response: FetchResponse): Promise<boolean> {
    const { name, path } = this;
    const [isRest, sizeBefore] = [response.status !== 200, this.#size];
    // No row comes from a copy that isn't whole, so one that starts again may be of a newer file.
    if (isRest) requireSame(name, this.known, validatorsOf(response));
    else {
      [this.known, this.#size] = [validatorsOf(response), 0];
      this.encoding = isEncoded(response) ? response.headers["content-encoding"] : undefined;
    }
    const file = storing(path, () => openSync(path, "a", 0o600));
    try {
      storing(path, () => ftruncateSync(file, this.#size));
      for await (const chunk of isRest ? rangeBody(name, response, this.#size) : response.raw()) {
        storing(path, () => writeFileSync(file, chunk));
        this.#size += chunk.length;
        this.reached = Math.max(this.reached, this.#size);
      }
    } finally {
      closeSync(file);
    }
    if (isRest) return this.#size === this.known.size;
    // With neither a length nor chunks, only asking again tells a connection that broke from a file that is cut.
    const isUnmeasured = !response.headers["content-length"] && !response.headers["transfer-encoding"];
    if (isUnmeasured && this.#size !== sizeBefore && (await endsInDamage(name, path))) throw cutError(response.url);
    return true;
  }
}

/** Asks for a file's first bytes, and takes all of it from a server that sends all. */
export class Opening implements RangeSink {
  copy: Copy | undefined;

  constructor(
    readonly slice: Slice,
    private readonly newCopy: () => Copy,
  ) {}

  get reached(): number {
    return (this.copy ?? this.slice).reached;
  }

  range(): string | undefined {
    return (this.copy ?? this.slice).range();
  }

  take(response: FetchResponse): Promise<boolean> {
    if (response.status === 200) this.copy ??= this.newCopy();
    return (this.copy ?? this.slice).take(response);
  }
}
