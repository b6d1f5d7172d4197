import { neededByOf } from "../../formats/warc/capture.js";
import { readWithMethods } from "../../formats/warc/methods.js";
import type { RecordRange } from "../../formats/warc/read.js";
import type { Damage, End, RecordPosition, Volume } from "../../formats/warc/record.js";
import { webUrl, withoutFragment } from "../../model/urls.js";

const CAPTURE_TYPES = new Set(["response", "resource", "revisit"]);

/** As `readRecords`, but with only the URL of each capture of a web page. With `parts`, also what drawn pages asked for, and the URLs of POSTs. */
export async function* recordedUrls(
  volume: Volume,
  range: RecordRange = {},
  { parts = false } = {},
): AsyncGenerator<{ kind: "url"; url: string; place: RecordPosition } | Damage | End> {
  for await (const item of readWithMethods(volume, range)) {
    if (item.kind !== "record") yield item;
    else if (CAPTURE_TYPES.has(item.type) && webUrl(item.url) && (parts || !(item.keys ?? neededByOf(item)))) {
      yield { kind: "url", url: withoutFragment(item.url), place: item.place };
    }
  }
}
