// Made-up archive files, sound and damaged, with what a reader must find in them.
import { createHash } from "node:crypto";
import { brotliCompressSync, deflateRawSync, gunzipSync, gzipSync } from "node:zlib";
import { DICTIONARY, dictionaryFrame, skippable, zstd } from "./zstd.js";

const join = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)));

export function dice(seed) {
  let count = 0;
  const bytes = (outputLength) => createHash("shake128", { outputLength }).update(`${seed}/${count++}`).digest();
  const below = (limit) => bytes(4).readUInt32LE() % limit;
  return { bytes, below, pick: (...choices) => choices[below(choices.length)] };
}

function record(format, url, block, length = block.length) {
  if (format === "arc") return join(`${url} 192.0.2.1 20160906092450 text/html ${length}\n`, block, "\n");
  const fields = `WARC-Type: response\r\nWARC-Date: 2016-09-06T09:24:50Z\r\nWARC-Target-URI: ${url}\r\n`;
  const more = `Content-Type: application/http; msgtype=response\r\nContent-Length: ${length}\r\n`;
  return join(`WARC/1.0\r\n${fields}${more}\r\n`, block, "\r\n\r\n");
}

/** How a file is compressed: `member` packs some bytes, and `start` stands before the first member. */
async function packing({ bytes, below, pick }, level) {
  if (pick(true, false))
    return { name: "gz", start: join(), member: async (part) => gzipSync(part, { level }), isChecked: true };
  const options = {
    level: level || -5,
    checksum: pick(true, true, true, false),
    ...pick({}, { streamed: true }, { dictionary: DICTIONARY }),
  };
  const start = options.dictionary ? dictionaryFrame(pick(DICTIONARY, await zstd(DICTIONARY))) : join();
  const extension = pick(join(), join(), skippable(bytes(below(20))));
  return { name: "zst", start, extension, member: (part) => zstd(part, options), isChecked: options.checksum };
}

const packAll = async (parts, member) => join(...(await Promise.all(parts.map(member))));

async function page({ bytes, below, pick }, format, n, mayHoldArchive) {
  const text = () =>
    join(Array.from({ length: below(40) }, () => `<p>${below(1e6)}</p>${pick("", "\n")}`).join(""), ".");
  const inner = () =>
    [0, 1, 2].map((m) =>
      record(format, `http://inner.example/${m}`, join("HTTP/1.1 200 OK\r\n\r\n", bytes(1 + below(600)), ".")),
    );
  const kind = pick(
    "text",
    "text",
    "gzip",
    "br",
    "zstd",
    "deflate",
    "empty",
    "noise",
    mayHoldArchive ? pick("archive", "archive.gz", "archive.zst") : "text",
  );
  const body =
    (await {
      empty: () => join(),
      noise: () => join(".", bytes(pick(100, 3000, 70_000)), "."),
      archive: () => join(...inner()),
      "archive.gz": () => packAll(inner(), (one) => gzipSync(one)),
      "archive.zst": () => packAll(inner(), (one) => zstd(one)),
    }[kind]?.()) ?? text();
  const encode = { gzip: gzipSync, br: brotliCompressSync, deflate: deflateRawSync, zstd }[kind];
  const stored = (await encode?.(body)) ?? body;
  const headers = `${encode ? `Content-Encoding: ${kind}\r\n` : ""}${pick("", `Content-Length: ${stored.length}\r\n`)}`;
  const block = join(`HTTP/1.1 200 OK\r\nContent-Type: application/octet-stream\r\n${headers}\r\n`, stored);
  return { url: `http://site.example/${n}`, kind, body, block };
}

function inflates(members) {
  try {
    return gunzipSync(members).length > 0;
  } catch {
    return false;
  }
}

/** Whether these bytes are the last of one of the archive's members. */
function endsMember(archive, tail) {
  const at = archive.indexOf(tail);
  return at >= 0 && /^(?:$|1f8b08|28b52ffd)/.test(archive.toString("hex", at + tail.length, at + tail.length + 4));
}

function cutUp(bytes, size) {
  return Array.from({ length: Math.ceil(bytes.length / size) }, (_, n) => bytes.subarray(n * size, (n + 1) * size));
}

/** `hurt` is the page that the `harm` was done to, and `offset` where its record starts, if it has a place of its own. */
export async function archiveFile(random) {
  const { bytes, below, pick } = random;
  const format = pick("warc", "warc", "arc");
  const layout = pick("plain", "plain", "members", "members", "spanning", "whole", "blocks");
  const ownPlace = layout !== "whole" && layout !== "blocks";
  const level = pick(0, 1, 6, 6);
  const packed = await packing(random, level);
  const { member, isChecked } = packed;
  const start = layout === "plain" ? join() : packed.start;
  const extension = (layout !== "plain" && ownPlace && packed.extension) || join();
  // Without a checksum or a digest, a change inside a member may not show.
  const inMember = isChecked || layout === "plain" ? ["torn", "overwritten"] : [];
  const harm = pick("none", "length", "cut", "chaos", ...(ownPlace ? ["zeroed", ...inMember] : []));
  const pages = [];
  for (let n = 0, count = 2 + below(10); n < count; n++)
    pages.push(await page(random, format, n, layout !== "spanning" && layout !== "blocks"));
  const hurt = below(pages.length);
  const gap = pick("", "", "", "\r\n", "\n");
  // Damage can happen to leave what looks just like a sound file. Then only what holds for any bytes is checked.
  let byChance = false;
  let claimed = 0;
  const partOf = ({ url, block }, n) => {
    const error =
      harm === "length" && n === hurt ? pick(7 + below(50), 7 + below(2000), 1e9, -5 - below(block.length - 5)) : 0;
    if (n === hurt) claimed = record(format, url, block).length + error - (format === "warc" ? 4 : 1);
    if (error < 0 && pages[n].kind !== "text") byChance = /[\r\n]/.test(String.fromCharCode(block.at(error)));
    const plain = join(record(format, url, block, block.length + error), gap);
    if (layout === "members") return member(plain);
    if (layout !== "spanning") return plain;
    const pieces = cutUp(plain, Math.max(200 + below(300), plain.length >> 3));
    // Harm to a member of nothing but line ends leaves the record whole.
    byChance ||= n === hurt && harm !== "none" && pieces.at(-1).length <= 6;
    return packAll(pieces, member);
  };
  const parts = await Promise.all(pages.map(partOf));
  const offset = join(start, ...parts.slice(0, hurt)).length + hurt * extension.length;
  const part = parts[hurt];
  const inside = 1 + below(part.length - 8);
  if (harm === "zeroed") part.fill(0);
  // No reader can tell a tear in an ARC line from a longer URL, or one before a body from an archive as that body.
  const bodyStart = part.indexOf("\r\n\r\n", part.indexOf("HTTP/1.1")) + 4;
  const tear =
    layout === "plain" && (format === "arc" || inside < bodyStart + 1) ? pick(format === "arc" ? 70 : 30, 75) : inside;
  if (harm === "torn") parts[hurt] = part.subarray(0, tear);
  // A plain file has no checksum, so only harm to a header shows.
  if (harm === "overwritten" && layout === "plain") part.fill(pick(0, 0xaa), 0, 1 + below(20));
  else if (harm === "overwritten")
    for (let at = Math.max(inside, 15), n = 1 + below(40); n-- && at < part.length; ) part[at++] ^= 0x55;
  if (harm === "cut" && ownPlace) parts.splice(hurt, Infinity, part.subarray(0, inside));
  let file = join(...parts.flatMap((one, n) => (n ? [extension, one] : [one])));
  byChance ||= harm === "torn" && layout === "plain" && (pages[hurt].kind === "archive" || file.length - claimed < 8);
  byChance ||= harm === "overwritten" && layout === "spanning" && inflates(part);
  if (layout === "whole") file = await member(file);
  if (layout === "blocks") file = await packAll(cutUp(file, 300 + below(2000)), member);
  file = join(start, file);
  if (harm === "cut" && !ownPlace) file = file.subarray(0, start.length + 1 + below(file.length - start.length - 1));
  for (let n = harm === "chaos" ? 1 + below(5) : 0; n > 0; n--) {
    const [at, from] = [below(file.length + 1), below(file.length + 1)];
    const insert = pick(bytes(below(50)), Buffer.alloc(below(500)), file.subarray(from, from + below(500)));
    file = join(file.subarray(0, at), insert, file.subarray(at + pick(0, insert.length, below(300))));
  }
  if (layout === "plain" && (harm === "torn" || harm === "length")) {
    const there = file.toString("latin1", offset + claimed, offset + claimed + 20);
    // One line feed is all that closes an ARC record.
    byChance ||= format === "arc" && there.startsWith("\n") && (harm === "torn" || pages[hurt].kind !== "text");
    byChance ||=
      pages.some(({ kind }) => kind.startsWith("archive")) &&
      offset + claimed <= file.length &&
      /^\s*(?:$|WARC|http)/.test(there);
  }
  const innerEnds = pages.flatMap(({ kind, body }) => (kind.startsWith("archive.") ? [body] : []));
  byChance ||= harm === "cut" && innerEnds.some((body) => endsMember(body, file.subarray(-8)));
  return {
    file,
    format,
    layout,
    ending: layout === "plain" ? "" : `.${packed.name}`,
    isChecked,
    level,
    harm: byChance ? "chaos" : harm,
    pages,
    hurt,
    offset: ownPlace ? offset : undefined,
  };
}
