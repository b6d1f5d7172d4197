import { existsSync } from "node:fs";
import { tmpdir } from "node:os";
import type { Writable } from "node:stream";
import type { Capture } from "../../model/capture.js";
import { isoDate } from "../../model/dates.js";
import { type BacktrawlError, LimitError, RefusedError } from "../../model/errors.js";
import { costsOneInput } from "../../model/failures.js";
import { abortable } from "../../net/waiting.js";
import { openReader } from "../../read/reader.js";
import { send, writeWhole } from "../../run/output/destination.js";
import { noProgress } from "../../run/progress.js";
import { isWritable } from "../../storage/errors.js";
import { spool } from "../../storage/spool.js";
import { hasManifest } from "./collected.js";
import { placesOf } from "./places.js";
import type { GetOptions, Plan } from "./plan.js";
import { siteFetcher } from "./site.js";
import { wholeBody } from "./whole.js";

interface Miss {
  place: string;
  error: BacktrawlError;
}

const MISSES_NAMED = 8;

/** A long history is cut short. The last line stays, since it is about the last place. */
function linesOf(misses: Miss[]): string[] {
  const lines = misses.map(({ place, error }) => `${place}: ${error.message}`);
  const unnamed = lines.length - MISSES_NAMED;
  if (unnamed > 1) lines.splice(MISSES_NAMED - 1, unnamed, `${unnamed} more copies.`);
  return lines;
}

/** The first failure, which is the site's own where it was asked first, with what each place answered. */
function noCopy(misses: Miss[]): BacktrawlError {
  const lines = linesOf(misses);
  const message = lines.length === 1 ? lines[0] : ["No good copy was found.", ...lines].join("\n  ");
  return Object.assign((misses[0] as Miss).error, { message });
}

/** A new record would spoil a seal. A read-only collection can still be searched for a digest. */
function keepsInto({ settings: { collection }, sha256 }: Plan): string | undefined {
  if (collection === undefined || hasManifest(collection)) return undefined;
  return sha256 && existsSync(collection) && !isWritable(collection) ? undefined : collection;
}

/** Gives the destination the first good copy, and returns the capture that it came from. */
export async function search(plan: Plan, destination: string | Writable, options: GetOptions): Promise<Capture> {
  const { signal, onNotice, onProgress } = options;
  const collection = keepsInto(plan);
  const reader = openReader({ ...plan.settings, collection }, { onNotice, downloads: true });
  const misses: Miss[] = [];
  /** What a stream was given can't be taken back, so no other copy may follow it. */
  let begun = false;

  async function* counted(capture: Capture): AsyncGenerator<Uint8Array> {
    const { "content-length": length, "content-encoding": encoded } = capture.headers;
    const progress = { ...noProgress(), totalBytes: (!encoded && Number(length)) || undefined };
    for await (const chunk of wholeBody(capture, plan.sha256)) {
      signal?.throwIfAborted();
      progress.bytes += chunk.length;
      onProgress?.({ ...progress });
      yield chunk;
    }
    onProgress?.({ ...progress, inputs: 1, pages: 1, fromArchive: capture.archive ? 1 : 0, rows: 1 });
  }

  async function pour(stream: Writable, chunks: AsyncIterable<Uint8Array>): Promise<void> {
    for await (const chunk of chunks) {
      begun = true;
      await abortable(send(stream, chunk), signal);
    }
  }

  async function deliver(capture: Capture): Promise<void> {
    if (typeof destination === "string") return writeWhole(destination, counted(capture));
    // A digest is known only at the end, and so is whether an archive holds all of a file.
    if (!plan.sha256 && !capture.archive) return pour(destination, counted(capture));
    const held = await spool(counted(capture), tmpdir());
    await pour(destination, held.read()).finally(held.release);
  }

  function noteMiss(place: string, error: unknown): void {
    signal?.throwIfAborted();
    if (begun || !costsOneInput(error)) throw error;
    misses.push({ place, error });
  }

  try {
    const site = siteFetcher(
      { ...plan.settings, onNotice },
      collection === undefined ? undefined : await reader.store(),
    );
    for (const place of placesOf(plan, reader, site, signal)) {
      try {
        for await (const capture of place.copies()) {
          try {
            await deliver(capture);
            for (const line of linesOf(misses)) onNotice?.(`Passed over ${line}`);
            return capture;
          } catch (error) {
            noteMiss(capture.readFrom === "live" ? place.name : `${place.name}, ${isoDate(capture.date)}`, error);
          } finally {
            capture.discard?.();
          }
        }
      } catch (error) {
        noteMiss(place.name, error);
        // A site that is refused for safety or past a limit is not down, so only a digest could vouch for a stand-in.
        if (place.isLive && !plan.sha256 && (error instanceof RefusedError || error instanceof LimitError)) break;
      }
    }
    throw noCopy(misses);
  } finally {
    await reader.close();
  }
}
