import { existsSync } from "node:fs";
import { PassThrough, type Writable } from "node:stream";
import type { Capture } from "../../model/capture.js";
import { LoginNeededError } from "../../model/errors.js";
import { flawError } from "../../model/flaws.js";
import { withoutCredentials } from "../../model/urls.js";
import { abortable, onAbort } from "../../net/waiting.js";
import { type FileSink, readFile } from "../../read/file.js";
import { Reader } from "../../read/reader.js";
import type { OutputOptions } from "../../run/options.js";
import { destinationOf, send, writeWhole } from "../../run/output/destination.js";
import { noProgress, openReport, type Report } from "../../run/progress.js";
import { isWritable } from "../../storage/errors.js";
import { spool } from "../../storage/spool.js";
import { copiesIn, hasManifest } from "./collected.js";
import { type GetOptions, type GetPlan, planOf } from "./plan.js";

/** Where and when a body was captured. */
export interface Origin {
  /** The URL that answered: the source, a mirror, or where a redirect led. */
  url: string;
  date: Date;
  /** `live`, the memento's address, or the file's path. */
  readFrom: string;
}

/**
 * One body. Nothing is fetched before it is iterated or written, and each of those fetches it anew. An archived copy in
 * place of a site that is only failing is given too, and then told to `onFailure`, or without that thrown.
 */
export interface Download extends AsyncIterable<Uint8Array> {
  /** Writes to a stream, or to a file that gets its name only once it is whole. */
  writeTo(output: string | Writable, options?: Pick<OutputOptions, "force">): Promise<Origin>;
}

/** A new record would spoil a seal. A read-only collection can still be searched for a digest. */
function keepsInto({ settings: { collection, offline }, sha256 }: GetPlan): string | undefined {
  if (offline) return collection;
  if (collection === undefined || hasManifest(collection)) return undefined;
  return sha256 && existsSync(collection) && !isWritable(collection) ? undefined : collection;
}

function sinkTo(destination: string | Writable, { sha256 }: GetPlan, { signal, onProgress }: GetOptions): FileSink {
  let isCommitted = false;

  async function* counted(capture: Capture, body: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
    const { "content-length": length, "content-encoding": encoded } = capture.headers;
    const progress = { ...noProgress(), totalBytes: (!encoded && Number(length)) || undefined };
    for await (const chunk of body) {
      signal?.throwIfAborted();
      progress.bytes += chunk.length;
      onProgress?.({ ...progress });
      yield chunk;
    }
    onProgress?.({ ...progress, inputs: 1, pages: 1, fromArchive: capture.archive ? 1 : 0, rows: 1 });
  }

  async function pipe(chunks: AsyncIterable<Uint8Array>, stream: Writable): Promise<void> {
    for await (const chunk of chunks) {
      isCommitted = true;
      await abortable(send(stream, chunk), signal);
    }
  }

  return {
    isCommitted: () => isCommitted,
    async take(capture, body) {
      const chunks = counted(capture, body);
      if (typeof destination === "string") {
        return writeWhole(destination, chunks, { isPrivate: () => capture.isPrivate === true });
      }
      // A digest is known only at the end, and so is whether an archive holds all of a file.
      if (!sha256 && !capture.archive) return pipe(chunks, destination);
      const held = await spool(chunks);
      await pipe(held.read(), destination).finally(held.release);
    },
  };
}

async function write(
  plan: GetPlan,
  destination: string | Writable,
  options: GetOptions,
  report: Report,
): Promise<Origin> {
  const { settings, credentials, ...file } = plan;
  const { signal, onNotice } = options;
  const { at, collection } = settings;
  const reader = new Reader({ ...settings, collection: keepsInto(plan), onNotice, credentials, downloads: true });
  credentials.endInputs();
  const lastSource =
    collection && plan.sha256 ? copiesIn(collection, [plan.url, ...plan.mirrors], plan.sha256) : undefined;
  try {
    const found = await readFile(reader, { ...file, at, lastSource, signal }, sinkTo(destination, plan, options));
    const error = flawError(plan.sha256 ? [] : found.flaws);
    if (error) report.fail({ input: withoutCredentials(plan.url), error });
    return { url: found.url, date: found.date, readFrom: found.readFrom };
  } catch (error) {
    if (error instanceof LoginNeededError) await (await reader.logins())?.judge([error], { isLast: true, signal });
    throw error;
  } finally {
    await reader.close();
  }
}

export function fetchBody(url: string | URL, options: GetOptions): Download {
  const plan = planOf(url, options);
  return {
    async writeTo(output, { force } = {}) {
      const report = openReport({ onFailure: options.onFailure });
      const origin = await write(plan, destinationOf(output, { force, whole: true }), options, report);
      report.finish();
      return origin;
    },
    async *[Symbol.asyncIterator]() {
      const report = openReport({ onFailure: options.onFailure });
      const stop = new AbortController();
      const stopListening = onAbort(options.signal, () => stop.abort(options.signal?.reason));
      const pipe = new PassThrough();
      const written = write(plan, pipe, { ...options, signal: stop.signal }, report).then(
        () => pipe.end(),
        (error: Error) => pipe.destroy(error),
      );
      try {
        yield* pipe;
      } finally {
        stopListening();
        stop.abort();
        await written;
      }
      report.finish();
    },
  };
}
