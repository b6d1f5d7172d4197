import { createHash } from "node:crypto";
import { fromBase32, toBase32 } from "../formats/base32.js";
import { surtKey } from "../formats/cdxj.js";
import { looseUrl } from "../formats/http/request-keys.js";
import { captureOf, neededByOf, requestOf } from "../formats/warc/capture.js";
import type { ArchiveRecord } from "../formats/warc/record.js";
import { mediaType } from "../model/capture.js";
import { toTimestamp } from "../model/dates.js";
import { webUrl, withoutFragment } from "../model/urls.js";

const ALGORITHMS: Record<number, string | undefined> = { 16: "md5", 20: "sha1", 32: "sha256", 64: "sha512" };

/** What a catalog knows of a response, resource or revisit record. */
export interface CatalogEntry {
  /** Which of the file's volumes, and where in it. */
  volume: number;
  offset: number;
  skip: number;
  length: number | null;
  /** From its URL, or from the key of its request if that had a body. */
  key: string;
  timestamp: string;
  url: string;
  /** A revisit has its own status here, if any, and the type `warc/revisit`. */
  status: number | null;
  mime: string;
  digest: string;
  id: string | null;
  /** A redirect's target, absolute. */
  location: string | null;
  /** Without the marks that servers add and drop between responses. */
  etag: string | null;
  /** For a revisit, its `Reference` as JSON. */
  refers: string | null;
  /** The address of the memento that it is a copy of. */
  source: string | null;
  /** Its request's method, unless that is GET. It is then no capture of its URL, but a revisit may share its payload. */
  method: string | null;
  /** Like `key`, but without the request's cache-busting fields, if it had any. */
  loose: string | null;
  /** The URL of the drawn page that it was kept for. */
  needer: string | null;
}

/** What a revisit says of its original, apart from the digest. */
export interface RevisitReference {
  id?: string;
  url?: string;
  timestamp?: string;
  /** The server answered "not modified", so no payload was there to compare. */
  notModified: boolean;
}

export const isCaptureRecord = ({ type, url }: ArchiveRecord): boolean =>
  url !== "" && (type === "response" || type === "resource" || type === "revisit");

const unbracketed = (text: string): string => text.trim().replace(/^<|>$/g, "");

export const recordId = (field: string | undefined): string | null => unbracketed(field ?? "").toLowerCase() || null;

export function entryOf(record: ArchiveRecord, volume = 0): CatalogEntry {
  const { type, fields, url, http, place } = record;
  const redirects = http && http.status >= 300 && http.status < 400;
  const target = redirects && http.headers.location ? webUrl(http.headers.location, url) : undefined;
  const headers = http?.headers ?? captureOf(record, "")?.headers ?? {};
  const revisit = type === "revisit";
  const request = requestOf(record);
  const looseKey = request ? request.looseKey : looseUrl(url, Number(record.date));
  return {
    volume,
    offset: place.offset,
    skip: place.skip,
    length: record.length ?? null,
    key: surtKey(request?.key ?? url),
    timestamp: toTimestamp(record.date ?? 0),
    url,
    status: http?.status ?? (revisit ? null : 200),
    mime: revisit ? "warc/revisit" : mediaType(headers["content-type"]),
    digest: canonicalDigest(fields["warc-payload-digest"]),
    id: recordId(fields["warc-record-id"]),
    location: target ? withoutFragment(target.href) : null,
    etag: http?.headers.etag?.replace(/^W\/|(-gzip)?"/g, "") || null,
    refers: revisit ? JSON.stringify(referenceOf(record)) : null,
    source: fields["warc-source-uri"] ?? null,
    method: request?.method ?? record.method ?? null,
    loose: looseKey ? surtKey(looseKey) : null,
    needer: neededByOf(record) ?? null,
  };
}

function referenceOf({ fields, http }: ArchiveRecord): RevisitReference {
  const url = unbracketed(fields["warc-refers-to-target-uri"] ?? "");
  const date = fields["warc-refers-to-date"]?.trim() ?? "";
  const instant = Date.parse(date.replace(/(T[\d:.]+)$/, "$1Z"));
  return {
    id: recordId(fields["warc-refers-to"]) ?? undefined,
    url: URL.parse(url)?.href ?? (url || undefined),
    timestamp: /^\d{14}$/.test(date) ? date : Number.isNaN(instant) ? undefined : toTimestamp(instant),
    notModified: http?.status === 304 || /server-not-modified/.test(fields["warc-profile"] ?? ""),
  };
}

/** The digest of a record that states none, as in ARC files. It is SHA-1, which later crawls' revisits refer to. */
export async function payloadDigest(record: Pick<ArchiveRecord, "payload">): Promise<string> {
  const hash = createHash("sha1");
  for await (const chunk of record.payload()) hash.update(chunk);
  return canonicalDigest(`sha1:${hash.digest("hex")}`);
}

/**
 * One spelling for a digest, whether it came in base32, hex or base64, with a prefix or without.
 * SHA-1 is bare base32, as the Wayback Machine lists it. Any other reads like `sha256:<hex>`.
 */
export function canonicalDigest(spelled: string | undefined): string {
  const [, prefix, value = ""] = /^(?:(?:urn:)?([\w-]+):)?(.*)$/is.exec(spelled?.trim() ?? "") ?? [];
  const named = prefix?.toLowerCase().replace("-", "");
  if (/^[A-Z2-7]{32}$/.test(value) && named !== "md5") return value;
  const readings = [
    /^([0-9a-f]{2})+$/i.test(value) && Buffer.from(value, "hex"),
    /^[a-z2-7]+=*$/i.test(value) && fromBase32(value),
    Buffer.from(value, "base64"),
  ];
  for (const bytes of readings) {
    const algorithm = bytes && ALGORITHMS[bytes.length];
    if (!algorithm || (named && named !== algorithm)) continue;
    return algorithm === "sha1" ? toBase32(bytes) : `${algorithm}:${bytes.toString("hex")}`;
  }
  return value === "-" || !value ? "" : [named, value].filter(Boolean).join(":");
}
