// `node examples/sample.js FOLDER` writes a small, made-up collection to try backtrawl on.
import { createHash } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { httpHead } from "../dist/formats/http/head.js";
import { warcRecord } from "../dist/formats/warc/write.js";
import { captures } from "./gazette.js";

function recordOf({ url, at, status, type, body }) {
  const fields = {
    "WARC-Type": "response",
    "WARC-Target-URI": url,
    "WARC-Date": new Date(at).toISOString().replace(".000", ""),
    "WARC-Payload-Digest": `sha256:${createHash("sha256").update(body).digest("hex")}`,
    "Content-Type": "application/http; msgtype=response",
  };
  return warcRecord(fields, Buffer.concat([httpHead(status, { "content-type": type }), Buffer.from(body)]));
}

const archive = join(process.argv[2] ?? "sample", "archive");
mkdirSync(archive, { recursive: true });
writeFileSync(join(archive, "gazette.warc.gz"), Buffer.concat([...captures()].map(recordOf)));
