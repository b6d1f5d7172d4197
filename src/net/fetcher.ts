import type { Capture } from "../model/capture.js";
import type { Pacer } from "./pacer.js";

/** A request. */
export interface Ask {
  url: string;
  /** Default: `GET`. */
  method?: string;
  headers?: Record<string, string>;
  /** A function is called each time that the body is sent. Give a `content-length` header with it. */
  body?: string | Uint8Array | (() => AsyncIterable<Uint8Array>);
  signal?: AbortSignal;
  /** The page that linked or redirected here; absent when the user named the address. */
  linkedFrom?: string;
}

/** A server's answer, with its body still to come. */
export interface Reply extends Capture {
  /** The body as sent, Content-Encoding kept; instead of body(). */
  raw(): AsyncIterable<Uint8Array>;
  discard(): void;
}

export type Fetcher<T extends Capture = Reply> = (ask: Ask) => Promise<T>;

export type Policy = (next: Fetcher) => Fetcher;

/** A request passes through the policies from first to last, and then goes to `send`. */
export function compose(policies: Policy[], send: Fetcher): Fetcher {
  return policies.reduceRight((next, policy) => policy(next), send);
}

export interface NetOptions {
  /** Default: backtrawl's name, version and purpose. */
  userAgent?: string;
  /** Seconds for one request, body included, waiting for a turn excluded. */
  timeout?: number;
  /** Mementos a minute; index queries get a twentieth of it. Default: 480, and no limit on a private address. */
  rate?: number;
  /** Default: the one that all of this user's processes share. */
  pacer?: Pacer;
  /** Told of long pauses and retries, for the progress line. */
  onNotice?: (text: string) => void;
}
