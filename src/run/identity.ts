// How a resumed run knows a source again, wherever it now stands among the inputs.

import { createHash, hash } from "node:crypto";
import { statSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { filesUnder } from "../collection/files.js";
import { webUrl, withoutCredentials } from "../model/urls.js";
import { chunksOf, openSource, sourceReader } from "../storage/bytes.js";
import { isRemote, versionIn } from "../storage/paths.js";
import { cursorOf, type ParsedInput, type Placed } from "./unit.js";

/** A parsed input, with its number and its identity in its position. */
export interface Source extends Placed<ParsedInput> {
  /** A digest of it and all sources before it, by which journals of format 1 know it. */
  chain: string;
}

interface Fingerprint {
  /** Differs for files that are known to differ. */
  content: string;
  /** Differs for a file that may have been changed in its middle, which only reading it all could tell. */
  modified?: string;
}

/** So much of each end of a file goes into its fingerprint. */
const END_BYTES = 64 * 1024;

export const digestOf = (text: string): string => hash("sha256", withoutCredentials(text), "base64url").slice(0, 16);

/** What names a source, apart from how it is read. A piped file lies somewhere else each time, and messages may be reworded. */
function nameOf(source: ParsedInput): unknown {
  switch (source.kind) {
    case "file":
      // A remote file keeps its identity when it changes, so that a resumed run can name that.
      if (isRemote(source.name)) return { ...source, volume: source.volume.member };
      return { ...source, volume: { ...source.volume, path: source.name } };
    case "settled":
      return source.failures.map(({ input }) => input);
    case "memento":
      return { ...source, isLink: undefined, isBad: undefined, period: undefined };
    case "record":
      return { ...source, place: source.place && cursorOf(source.place), original: undefined, isBad: undefined };
    // Its address may be the file's, which changes when its folder is moved.
    case "saved":
      return { ...source, url: webUrl(source.url)?.href };
    default:
      return source;
  }
}

/** A piped file is new each time, so its bytes alone can tell. */
async function fingerprintOf(path: string, isPiped: boolean): Promise<Fingerprint> {
  if (statSync(path).isDirectory()) {
    const files = (await filesUnder(path, { listClosed: true })).map((file) => {
      const stats = statSync(file, { throwIfNoEntry: false });
      return /\.(w?arc|wacz)\b/i.test(file) && [file, stats?.size, stats?.mtimeMs];
    });
    return { content: "", modified: JSON.stringify(files.filter(Boolean)) };
  }
  const file = await openSource(path);
  const { size } = file;
  const head = isPiped ? size : Math.min(END_BYTES, size);
  const content = createHash("sha256");
  for await (const chunk of chunksOf(sourceReader(file), 0, head)) content.update(chunk);
  const tail = Math.max(head, size - END_BYTES);
  content.update(await file.read(tail, size - tail));
  return { content: content.digest("base64"), modified: isPiped ? undefined : file.version };
}

/** The file or folder that the user named for this source's rows. An archive that serves other sources too may grow. */
export function pathOf(source: ParsedInput): string | undefined {
  if (source.kind === "file") return source.volume.path;
  if (source.kind === "record") return source.place?.volume.path ?? source.path;
  const [archive = ""] = source.kind === "listing" && source.url === "" ? source.archives : [];
  return archive.startsWith("file:") ? fileURLToPath(archive) : versionIn(archive) && archive;
}

/** Saved pages are many, so they are not read for it. One that can't be read is named when its turn comes. */
function stateOf(path: string): number[] | undefined {
  try {
    const { size, mtimeMs } = statSync(path);
    return [size, mtimeMs];
  } catch {
    return undefined;
  }
}

/** What may change a source's rows though it is the same source. */
function circumstancesOf(source: ParsedInput): unknown {
  if (source.kind === "settled") return source;
  if (source.kind === "saved") return stateOf(source.path);
  return source.kind === "file" ? source.sample?.picks() : undefined;
}

/** Returns the function that numbers sources and gives each its identity. Every file is looked at once. */
export function identifier(): (sources: AsyncIterable<ParsedInput>) => AsyncGenerator<Source> {
  const fingerprints = new Map<string, Promise<Fingerprint>>();

  function fingerprintFor(path: string, source: ParsedInput): Promise<Fingerprint> {
    const isPiped = (source.kind === "file" ? source.name : source.kind === "record" ? source.path : path) !== path;
    // A file that can't be read is named when its turn comes.
    const fingerprint = fingerprints.get(path) ?? fingerprintOf(path, isPiped).catch(() => ({ content: "" }));
    fingerprints.set(path, fingerprint);
    return fingerprint;
  }

  return async function* (sources) {
    let [source, chain] = [0, ""];
    for await (const unit of sources) {
      const path = pathOf(unit);
      const file = path === undefined || isRemote(path) ? undefined : await fingerprintFor(path, unit);
      const name = JSON.stringify(nameOf(unit));
      chain = digestOf(chain + name);
      const own = unit.kind === "file" ? JSON.stringify(nameOf({ ...unit, sample: undefined })) : name;
      const circumstances = circumstancesOf(unit);
      const version = (file?.modified || circumstances) && digestOf(JSON.stringify([file?.modified, circumstances]));
      const id = digestOf(own + (file?.content ?? ""));
      const remote = path && versionIn(path);
      yield { unit, chain, position: { source: source++, id, version: version as string | undefined, remote } };
    }
  };
}
