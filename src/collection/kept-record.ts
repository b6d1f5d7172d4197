import { randomUUID } from "node:crypto";
import { fieldLine } from "../formats/http/fields.js";
import { httpHead } from "../formats/http/head.js";
import {
  flawFields,
  isPrivateRecord,
  neededByOf,
  neededFields,
  privateFields,
  requestOf,
} from "../formats/warc/capture.js";
import type { ArchiveRecord } from "../formats/warc/record.js";
import { warcRecord } from "../formats/warc/write.js";
import type { CaptureHead, HeaderFields } from "../model/capture.js";
import { isoDate } from "../model/dates.js";
import { VERSION } from "../model/settings.js";
import { withoutCredentials } from "../model/urls.js";
import { plainRequestHeaders, withoutSecrets } from "../net/credentials.js";
import type { MeasuredBody } from "../storage/spool.js";

/** The address that was requested, on the response that it led to or on a metadata record that refers to it. */
export const ASKED_FIELD = "Backtrawl-Asked-URI";
export const ARCHIVE_FIELD = "Backtrawl-Archive";
/** The digest under which that archive's index lists the capture, or `-` if it lists none. */
export const LISTED_DIGEST_FIELD = "Backtrawl-Listed-Digest";

/** These describe the body as it travelled. The stored one is decoded, so they are kept under other names. */
const TRANSPORT = /^(content-length|content-encoding|transfer-encoding|content-md5|content-digest)$/;
const RENAMED = "x-backtrawl-orig-";

export interface RecordOptions {
  /** More fields for the WARC header. */
  fields?: Record<string, string>;
  /** The headers of the GET request, for a request record. Only those that can hold no secret are kept. */
  request?: HeaderFields;
}

/** A response record before it is written. */
export interface ResponseDraft {
  id: string;
  fields: Record<string, string>;
  head: Buffer;
  /** As a reader will see it, but for its place and length. */
  record: ArchiveRecord;
}

const newId = (): string => `<urn:uuid:${randomUUID()}>`;
const fieldBlock = (fields: Record<string, string>): Buffer =>
  Buffer.from(Object.entries(fields).reduce((text, [name, value]) => text + fieldLine(name, value), ""));

export function responseDraft(
  capture: CaptureHead,
  body: MeasuredBody,
  more: Record<string, string> = {},
): ResponseDraft {
  const { status, archive, listedDigest } = capture;
  const url = withoutCredentials(capture.url);
  const id = newId();
  const fields: Record<string, string> = {
    "WARC-Type": "response",
    "WARC-Record-ID": id,
    "WARC-Date": isoDate(capture.date),
    "WARC-Target-URI": url,
    "WARC-Payload-Digest": `sha256:${body.sha256}`,
    "Content-Type": "application/http; msgtype=response",
    ...(archive && {
      "WARC-Source-URI": withoutCredentials(capture.readFrom),
      "WARC-Creation-Date": isoDate(Date.now()),
      [ARCHIVE_FIELD]: withoutCredentials(archive),
      ...(listedDigest !== undefined && { [LISTED_DIGEST_FIELD]: listedDigest || "-" }),
    }),
    ...flawFields(capture, body.length),
    ...neededFields(capture),
    ...privateFields(capture),
    ...more,
  };
  const plain = withoutSecrets(capture.headers);
  const headers = {
    ...renamed(plain, (name) => (TRANSPORT.test(name) ? RENAMED + name : name)),
    "content-length": String(body.length),
  };
  const record: ArchiveRecord = {
    kind: "record",
    place: { offset: 0, skip: 0 },
    length: undefined,
    type: "response",
    url: URL.parse(url)?.href ?? url,
    date: capture.date,
    fields: renamed(fields, (name) => name.toLowerCase()),
    http: { status, headers },
    payload: body.read,
  };
  return { id, fields, head: httpHead(status, headers), record };
}

/** The capture that was kept as this record, with the headers that it came with. */
export function keptHead(record: ArchiveRecord): CaptureHead | undefined {
  const { url, date, http, fields } = record;
  if (!date || !http) return undefined;
  const { "content-length": _, ...stored } = http.headers;
  const headers = renamed(stored, (name) => (name.startsWith(RENAMED) ? name.slice(RENAMED.length) : name));
  const archive = fields[ARCHIVE_FIELD.toLowerCase()];
  const readFrom = fields["warc-source-uri"] ?? "live";
  const [neededBy, request] = [neededByOf(record), requestOf(record)];
  return {
    url,
    date,
    status: http.status,
    headers,
    readFrom,
    ...(archive && { archive }),
    ...(neededBy && { neededBy }),
    ...(request && { request }),
    ...(isPrivateRecord(record) && { isPrivate: true }),
  };
}

function renamed(fields: HeaderFields, rename: (name: string) => string): HeaderFields {
  return Object.fromEntries(Object.entries(fields).map(([name, value]) => [rename(name), value]));
}

export function warcinfoRecord(filename: string, more?: Record<string, string>): Buffer {
  const fields = { "WARC-Type": "warcinfo", "WARC-Date": isoDate(Date.now()), "WARC-Filename": filename };
  const info = { software: `backtrawl/${VERSION}`, format: "WARC File Format 1.1", ...more };
  return warcRecord({ ...fields, "Content-Type": "application/warc-fields" }, fieldBlock(info));
}

/** Says that one more address led to the record with this id. */
export function addressRecord(requested: string, id: string, url: string): Buffer {
  const fields = { "WARC-Type": "metadata", "WARC-Date": isoDate(Date.now()), "WARC-Target-URI": url };
  const link = { "WARC-Refers-To": `<${id}>`, [ASKED_FIELD]: requested, "Content-Type": "application/warc-fields" };
  return warcRecord({ ...fields, ...link }, fieldBlock({ via: requested }));
}

/** It has no body, since a body may hold a secret under any name. */
export function requestRecord(response: ResponseDraft, headers: HeaderFields): Buffer {
  const method = requestOf(response.record)?.method ?? "GET";
  const { host, pathname, search, href } = new URL(response.record.url);
  const lines = fieldBlock({ host, ...plainRequestHeaders(renamed(headers, (name) => name.toLowerCase())) });
  const fields = { "WARC-Type": "request", "WARC-Date": isoDate(response.record.date ?? 0), "WARC-Target-URI": href };
  const link = { "WARC-Concurrent-To": response.id, "Content-Type": "application/http; msgtype=request" };
  return warcRecord({ ...fields, ...link }, Buffer.from(`${method} ${pathname}${search} HTTP/1.1\r\n${lines}\r\n`));
}
