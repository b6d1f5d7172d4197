import { createHash } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { httpHead } from "../../formats/http/head.js";
import { warcRecord } from "../../formats/warc/write.js";
import { isoDate } from "../../model/dates.js";
import { storing } from "../../storage/errors.js";

/** Contents by their path in the sample's folder. */
export type SampleFiles = Record<string, string | Buffer>;

export interface MadeUpCapture {
  url: string;
  at: number;
  body: string;
  status?: number;
  type?: string;
  location?: string;
}

function recordOf({ url, at, body, status = 200, type = "text/html", location }: MadeUpCapture): Buffer {
  const fields = {
    "WARC-Type": "response",
    "WARC-Target-URI": url,
    "WARC-Date": isoDate(new Date(at)),
    "WARC-Payload-Digest": `sha256:${createHash("sha256").update(body).digest("hex")}`,
    "Content-Type": "application/http; msgtype=response",
  };
  return warcRecord(fields, Buffer.concat([httpHead(status, { "content-type": type, location }), Buffer.from(body)]));
}

export const warcOf = (captures: Iterable<MadeUpCapture>): Buffer => Buffer.concat([...captures].map(recordOf));

export function writeFiles(folder: string, files: SampleFiles): void {
  for (const [name, content] of Object.entries(files)) {
    const path = join(folder, name);
    storing(path, () => {
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, content);
    });
  }
}
