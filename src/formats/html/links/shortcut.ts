// Most links are written as the URL standard would serialize them, and copying bytes is far cheaper than parsing.
import { decodeHTMLAttribute } from "entities/decode";
import type { PackedText } from "../../../model/packed.js";
import { BASE, BASE_ROOM, MAY_HOLD_ENTITY, TARGETS, TARGETS_ROOM } from "./layout.js";
import type { Markup } from "./markup.js";
import type { Scanner } from "./scanner.js";

/**
 * Resolves links that are plainly written, by the rules in `assembly/shortcut.ts`. Their bytes wait in the scanner's
 * memory, so `flush` must be called before anything else uses the targets or the scanner.
 */
export class Shortcut {
  private readonly scanner: Scanner;
  /** What is left for links, if each takes the whole base. A base that is too long leaves nothing. */
  private readonly room: number = 0;
  private waiting = 0;

  /** @param base An http(s) URL. */
  constructor(
    { href, protocol, pathname }: URL,
    private readonly page: Markup,
    private readonly targets: PackedText,
  ) {
    this.scanner = page.scanner();
    if (href.length > BASE_ROOM) return;
    this.room = TARGETS_ROOM - href.length;
    const hostEnd = href.indexOf("/", protocol.length + 2);
    const folderEnd = hostEnd + pathname.lastIndexOf("/") + 1;
    const queryEnd = href.includes("#") ? href.indexOf("#") : href.length;
    this.scanner.bytes.write(href, BASE, "latin1");
    this.scanner.code.openBase(protocol.length, hostEnd, folderEnd, hostEnd + pathname.length, queryEnd);
  }

  /** Adds the target of the attribute value from `start` to `end`. False if only the URL parser can resolve it. */
  resolve(start: number, end: number): boolean {
    const most = 3 * (end - start);
    if (this.waiting + most >= this.room) this.flush();
    if (most >= this.room) return false;
    const { code } = this.scanner;
    let result = code.resolve(start, end, this.waiting, 0);
    if (result === MAY_HOLD_ENTITY && this.isText(start, end)) result = code.resolve(start, end, this.waiting, 1);
    if (result < 0) return false;
    this.waiting = result;
    this.targets.ends.push(this.targets.size + result);
    return true;
  }

  flush(): void {
    const { targets, waiting } = this;
    if (waiting > 0)
      targets.size += this.scanner.bytes.copy(targets.reserve(waiting), targets.size, TARGETS, TARGETS + waiting);
    this.waiting = 0;
  }

  private isText(start: number, end: number): boolean {
    const written = this.page.slice(start, end);
    return decodeHTMLAttribute(written) === written.replaceAll("&amp;", "&");
  }
}
