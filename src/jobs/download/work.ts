// What the threads do for a download: find the link for `--via`, and find or rewrite the addresses in a file.
import { type AddressSource, type FoundAddress, findAddresses } from "../../formats/html/addresses/find.js";
import { rewriteAddresses } from "../../formats/html/addresses/rewrite.js";
import { type CaptureHead, headOf } from "../../model/capture.js";
import type { Pattern } from "../../model/patterns.js";
import { type PageWork, unparsable } from "../../run/page-work.js";
import type { ThreadHandler } from "../../run/thread.js";

/** The page on which the last hop of `--via` starts, and where that leads. */
export interface LastHop {
  page: CaptureHead;
  link: string | undefined;
}

export async function pageWork(via: Pattern): Promise<PageWork<LastHop>> {
  const findLink = (await import("../../run/via.js")).linkFinder(via);
  return async (page, body) => {
    const { batch, note } = await findLink(page, body);
    return { batch, note: { page: headOf(page), link: note } };
  };
}

export interface AddressTask {
  bytes: Uint8Array;
  source: AddressSource;
  /** Asks for the file with these URLs replaced. Without it, the answer is the file's addresses, each once. */
  local?: Map<string, string>;
}

export function openThread(): ThreadHandler<AddressTask, FoundAddress[] | Uint8Array> {
  return async ({ bytes, source, local }) => {
    const body = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
    try {
      if (local) return rewriteAddresses(body, source, ({ url }) => local.get(url));
      return [...new Map(findAddresses(body, source).map((found) => [`${found.kind} ${found.url}`, found])).values()];
    } catch (error) {
      throw unparsable(error);
    }
  };
}
