import { createHash } from "node:crypto";
import { type Capture, isSuccess } from "../../model/capture.js";
import { BacktrawlError, StatusError } from "../../model/errors.js";

function refusePart({ status, headers }: Capture): void {
  const [, last, total] = /^bytes 0-(\d+)\/(\d+)$/.exec(headers["content-range"] ?? "") ?? [];
  if (status === 206 && Number(last) + 1 !== Number(total)) {
    throw new StatusError("It holds only a part of the file (status 206).", status);
  }
  if (headers["warc-truncated"])
    throw new BacktrawlError("The crawler kept only the start of it. Try another archive.");
}

/** The body of a good capture. It throws at its end, if it is cut short or has another digest than `sha256`. */
export async function* wholeBody(capture: Capture, sha256: string | undefined): AsyncGenerator<Uint8Array> {
  const { status } = capture;
  if (!isSuccess(status)) throw new StatusError(`It answered with status ${status}.`, status);
  // A digest is the better judge.
  if (!sha256) refusePart(capture);
  const hash = sha256 ? createHash("sha256") : undefined;
  let size = 0;
  for await (const chunk of capture.body()) {
    size += chunk.length;
    hash?.update(chunk);
    yield chunk;
  }
  const digest = hash?.digest("hex");
  if (digest !== sha256) throw new BacktrawlError(`It has other bytes, whose SHA-256 is ${digest}.`);
  // Crawlers stop at a size limit, and archives replay what was kept as if it were all.
  const { "content-length": length, "content-encoding": encoded, "transfer-encoding": chunked } = capture.headers;
  if (!sha256 && capture.archive && !encoded && !chunked && size < Number(length)) {
    throw new BacktrawlError(`The capture is cut short: it holds ${size} of ${length} bytes. Try another date.`);
  }
}
