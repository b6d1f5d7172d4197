// Which name a URL's file should have. It must mean the same file on Linux, macOS and Windows.
import { endingOfType, isReservedName, ownEnding, urlMark } from "../../formats/file-names.js";
import { percentEncoded } from "../../model/urls.js";

/** The folders and the name that a file gets, unless something else has them. */
interface WantedName {
  folders: string[];
  stem: string;
  ending: string;
}

/** In bytes, for a path from the download's folder. It leaves room for the marks of a clash below Windows' 260. */
const LONGEST_PATH = 200;
const LONGEST_FOLDERS = 130;
const LONGEST_FOLDER = 80;
const MARK_LENGTH = urlMark("").length;

/** What some file system refuses or ignores: its own signs, invisible characters, and a closing dot or space. */
const UNSAFE = /[<>:"/\\|?*\p{C}\p{Zl}\p{Zp}]|[. ]$|^ /gu;
/** The ending of the program that made a file, which says nothing of the file. */
const PROGRAM_ENDING = /^\.(php\d?|as[hp]x?|jsp|cgi|pl|cfm|do|s?html?)$/i;

const bytesIn = (text: string): number => Buffer.byteLength(text);

function decoded(escapes: string): string {
  try {
    return decodeURIComponent(escapes);
  } catch {
    // They spell a name in an older encoding.
    return escapes;
  }
}

function safeName(segment: string): string {
  const name = segment
    .replace(/(%[0-9a-f]{2})+/gi, decoded)
    .normalize("NFC")
    .replace(UNSAFE, percentEncoded);
  return isReservedName(name) ? `_${name}` : name;
}

/** The start of a name that is too long, with a mark that stands for all of `whole`. */
function shortened(name: string, bytes: number, whole = name): string {
  if (bytesIn(name) <= bytes) return name;
  const { read } = new TextEncoder().encodeInto(name, new Uint8Array(bytes - MARK_LENGTH));
  return name.slice(0, read) + urlMark(whole);
}

/** Folders that lie too deep become one. */
function shallow(folders: string[]): string[] {
  const kept: string[] = [];
  let length = 0;
  for (const [depth, folder] of folders.entries()) {
    const name = shortened(folder, LONGEST_FOLDER);
    length += bytesIn(name) + 1;
    if (length > LONGEST_FOLDERS) return [...kept, urlMark(folders.slice(depth).join("/"))];
    kept.push(name);
  }
  return kept;
}

interface NamedCapture {
  url: string;
  contentType: string | undefined;
  /** The folder above the host's, if any. */
  timestamp: string | undefined;
  /** The ending without which a browser wouldn't open it from the disk. */
  ending?: string;
}

export function wantedName({ url, contentType, timestamp, ending: needed }: NamedCapture): WantedName {
  const { hostname, port, pathname, search } = new URL(url);
  const segments = pathname.split("/");
  const last = safeName(segments.pop() ?? "");
  const host = port ? `${hostname}_${port}` : hostname;
  let folders = [timestamp ?? "", host, ...segments].filter(Boolean).map(safeName);

  const own = ownEnding(last);
  const isOpaque = !last || PROGRAM_ENDING.test(own) || (search && !own);
  const fitting = needed ?? (isOpaque ? endingOfType(contentType) : "");
  const keepsOwn = !fitting || own.toLowerCase().replace(/\.htm$/, ".html") === fitting;
  const ending = last ? (keepsOwn ? own : fitting) : fitting || ".html";
  const stem = (last ? last.slice(0, last.length - (keepsOwn ? own.length : 0)) : "index") + (search && urlMark(url));

  const room = (): number => LONGEST_PATH - bytesIn(`${folders.join("/")}/${ending}`);
  if (bytesIn(stem) > room()) folders = shallow(folders);
  return { folders, stem: shortened(stem, room(), url), ending };
}

/** What is the same for all names that some file system takes for one. */
export const folded = (path: string): string => path.normalize("NFD").toLowerCase().toUpperCase().normalize("NFD");
