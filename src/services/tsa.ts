import type { X509Certificate } from "node:crypto";
import { checkStamp, MAX_STAMP_BYTES, type SoundStamp, stampQuery } from "../formats/rfc3161/stamp.js";
import { readBody } from "../model/capture.js";
import { BacktrawlError, StatusError } from "../model/errors.js";
import type { NetOptions } from "../net/fetcher.js";
import { liveFetcher } from "../net/stack.js";

export const FREETSA = "https://freetsa.org/tsr";

/** Has the authority stamp the data, of which it sees only the digest. Throws unless it answers with a stamp for it. */
export async function requestStamp(
  url: string,
  data: Uint8Array,
  roots: X509Certificate[],
  { signal, ...net }: NetOptions & { signal?: AbortSignal },
): Promise<SoundStamp & { der: Buffer }> {
  const { der: body, nonce } = stampQuery(data);
  const headers = { "content-type": "application/timestamp-query", accept: "application/timestamp-reply" };
  const response = await liveFetcher({ ...net, insecure: undefined })({
    maxBytes: MAX_STAMP_BYTES,
    url,
    method: "POST",
    headers,
    body,
    signal,
  });
  const der = await readBody(response);
  if (response.status !== 200) throw new StatusError(`It answered with status ${response.status}.`, response.status);
  const checked = checkStamp(der, data, roots, nonce);
  if ("fault" in checked) throw new BacktrawlError(`Its response was not kept: ${checked.fault}.`);
  return { ...checked, der };
}
