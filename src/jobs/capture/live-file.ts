import type { Capture } from "../../model/capture.js";
import { BacktrawlError, StatusError } from "../../model/errors.js";
import { whyPrivate } from "../../net/privacy.js";
import { mementoAt } from "../../run/inputs/address.js";

const FILE_ENDING =
  /\.(zip|gz|tgz|bz2|xz|7z|tar|pdf|csv|tsv|jsonl?|parquet|xlsx|docx|pptx|od[st]|dta|sav|rds|png|jpe?g|gif|mp[34])$/i;
/** No such file starts with a tag, and an error page may start with any: `<h1>Not found`, `<script>location=`. */
const HTML_START =
  /^(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?(<!--(?:(?!-->).)*-->\s*)*<(!doctype html|html|head|body|title|meta|link|script|style|div|h[1-6]|p|br|center|form|iframe)[\s/>]/is;
const SNIFFED_BYTES = 1024;

export function refuseStandIn({ status, headers, url }: Capture, archives: readonly string[]): void {
  if (headers["memento-datetime"] || mementoAt(url, archives)) {
    throw new BacktrawlError("The answer is an archived copy, not the live file. Cite that memento instead.");
  }
  // 202 and 204 bring no file, and 206 only a part.
  if (status !== 200 && status !== 203) throw new StatusError(`The site answered with status ${status}.`, status);
}

/** The file's bytes. Many sites answer a missing or guarded file with a web page and status 200, which ends in an error. */
export async function* liveBody(response: Capture, asked: string, allowHtml = false): AsyncGenerator<Uint8Array> {
  const ending = allowHtml ? undefined : FILE_ENDING.exec(new URL(asked).pathname)?.[0];
  let start = "";
  for await (const chunk of response.body()) {
    if (ending && start.length < SNIFFED_BYTES) {
      start += Buffer.from(chunk.subarray(0, SNIFFED_BYTES)).toString("latin1");
      if (HTML_START.test(start)) {
        throw new BacktrawlError(
          `The site sent a web page in place of a ${ending} file, probably an error or login page. If you mean that page, pass --allow-html.`,
        );
      }
    }
    yield chunk;
  }
}

/** Where redirects led, less any part that holds a secret: downloads often end at a signed address. */
export async function finalUrlOf({ url }: Capture): Promise<string> {
  const { origin, pathname } = new URL(url);
  const usual = await whyPrivate(origin);
  for (const candidate of [url, origin + pathname]) if ((await whyPrivate(candidate)) === usual) return candidate;
  return `${origin}/`;
}
