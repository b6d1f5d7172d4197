// One version of one file on a server.
import { createHash } from "node:crypto";
import { remoteName } from "../../collection/files.js";
import { RemoteFileError, UnavailableError } from "../../model/errors.js";
import { costsOneInput } from "../../model/failures.js";
import { isOfFile } from "../../net/byte-ranges.js";
import { faultOf } from "../../net/faults.js";
import type { Fetcher, FetchRequest, RangeSink } from "../../net/fetcher.js";
import { type ByteSource, memoryReader, openSource } from "../../storage/bytes.js";
import { isTransientStatus } from "../outages.js";
import { type Copies, decodeCopy, isFileItself } from "./copies.js";
import { type ExtentCache, extentReader, REQUEST_BYTES } from "./extents.js";
import { Copy, changedError, Opening, requireSame, Slice, type Validators } from "./transfers.js";

/** What all files of a run share. */
export interface FileContext {
  fetch: Fetcher;
  extents: ExtentCache;
  copies: Copies;
}

/** So much of a file's start goes into its version. It is also enough to tell what kind of file it is. */
const HEAD_BYTES = REQUEST_BYTES.least;
const TRY_AGAIN = "Run the command again later, with --resume.";
const WEB_PAGE = /^(\xef\xbb\xbf)?\s*<(!|\?xml|html|head|body|title|h1|p\b|div|meta|script)/i;

const mayPassByItself = (error: unknown): boolean =>
  error instanceof UnavailableError && !/^(certificate|handshake)$/.test(faultOf(error) ?? "");

function statusError(address: string, status: number): RemoteFileError {
  const failing = (problem: string, passing = true): RemoteFileError =>
    new RemoteFileError(`${remoteName(address)} can't be read: ${problem}`, passing, { status });
  if (isTransientStatus(status)) return failing(`its server responds with status ${status}. ${TRY_AGAIN}`);
  if (status === 404 || status === 410)
    return failing(`its server has no such file (status ${status}). Check the address.`, false);
  // Google's storage says 400 of a signature that has expired.
  if (address.includes("?") && [400, 401, 403].includes(status)) {
    const remedy = "Sign the address anew, and run the command with that and --resume.";
    return failing(`its server refuses it (status ${status}), so its signature may have expired. ${remedy}`);
  }
  if (status !== 401 && status !== 403) return failing(`its server responds with status ${status}.`, false);
  return failing(
    `its server refuses it (status ${status}). Give a login with --header or --cookies, or a signed address: ` +
      "as the input, or with --archive for rows that were read from the file.",
  );
}

export class RemoteFile implements ByteSource {
  /** The address without its secrets. */
  readonly name: string;
  size = 0;
  version = "";
  #known: Validators = {};
  #ranges: ByteSource["read"] | undefined;
  #copy: Promise<string> | undefined;
  /** Where its redirects led. They are followed once, since the next time they may lead to another mirror. */
  #target: Pick<FetchRequest, "url" | "linkedFrom"> | undefined;

  private constructor(
    private readonly address: string,
    private readonly context: FileContext,
  ) {
    this.name = remoteName(address);
  }

  /** Asks for the file's start with a GET, since an address may be signed for that alone. Throws a `RemoteFileError`. */
  static async open(address: string, context: FileContext): Promise<RemoteFile> {
    const file = new RemoteFile(address, context);
    await file.#open();
    return file;
  }

  /** Whether its server sends it only whole, so that it lies in a temporary file. */
  get isCopied(): boolean {
    return this.#copy !== undefined;
  }

  async read(offset: number, length: number, least?: number): Promise<Buffer> {
    return this.#ranges && !this.#copy ? this.#ranges(offset, length, least) : this.#readCopy(offset, length);
  }

  async #open(): Promise<void> {
    const { name, context } = this;
    const opening = new Opening(new Slice(name, 0, HEAD_BYTES), () => this.#newCopy());
    await this.#fill(opening, () => opening.copy);
    const { bytes: head, known = {}, isRefused, encoding } = opening.slice;
    const isAsStored = !encoding || (/\.gz$/i.test(name) && (await isFileItself(memoryReader(head), encoding)));
    if (opening.copy || isRefused || !isAsStored) {
      const { path, known } = await this.#whole(opening.copy);
      const source = await openSource(path);
      [this.#copy, this.#known, this.size] = [Promise.resolve(path), known, source.size];
      this.version = await this.#versionOf(source);
      return;
    }
    this.#refuseWebPage(head);
    [this.#known, this.size] = [known, known.size ?? 0];
    // A closure would keep `opening` and its bytes for as long as the run lasts, and a list may name 100,000 files.
    this.#ranges = extentReader(context.extents, { size: this.size, head }, this.#slice.bind(this));
    this.version = await this.#versionOf(this);
  }

  /** Where the server says nothing of the file's state, its end has to tell too. */
  async #versionOf(source: ByteSource): Promise<string> {
    const { etag, modified } = this.#known;
    const length = Math.min(HEAD_BYTES, source.size);
    const hash = createHash("sha256").update(JSON.stringify([source.size, etag, modified]));
    hash.update(await source.read(0, length));
    if (!etag && !modified) hash.update(await source.read(source.size - length, length));
    return hash.digest("hex").slice(0, 16);
  }

  #refuseWebPage(head: Buffer): void {
    if (!WEB_PAGE.test(head.toString("latin1", 0, 1024))) return;
    const remedy = "Open the address in a browser, to see what the page says.";
    throw new RemoteFileError(`${this.name} can't be read: its server sends a web page in its place. ${remedy}`, true);
  }

  async #slice(from: number, to: number): Promise<Buffer> {
    const slice = new Slice(this.name, from, to, this.#known);
    await this.#fill(slice);
    return slice.isRefused ? this.#readCopy(from, to - from) : slice.bytes;
  }

  #newCopy(): Copy {
    return new Copy(this.name, this.context.copies.newPath());
  }

  /** Fetches the whole file, unless `filled` has it, and makes it ready to be read. */
  async #whole(filled?: Copy): Promise<Copy> {
    const copy = filled ?? this.#newCopy();
    if (!filled) await this.#fill(copy, () => copy);
    if (copy.encoding) await decodeCopy(this.name, copy.path, copy.encoding);
    this.context.copies.add(copy.path);
    const source = await openSource(copy.path);
    this.#refuseWebPage(await source.read(0, Math.min(HEAD_BYTES, source.size)));
    return copy;
  }

  async #copyAgain(): Promise<string> {
    const { path, known } = await this.#whole();
    requireSame(this.name, this.#known, known);
    if ((await this.#versionOf(await openSource(path))) !== this.version) throw changedError(this.name);
    return path;
  }

  async #readCopy(offset: number, length: number): Promise<Buffer> {
    for (;;) {
      this.#copy ??= this.#copyAgain();
      const copy = this.#copy;
      const path = await copy;
      if (this.context.copies.use(path)) return (await openSource(path)).read(offset, length);
      if (this.#copy === copy) this.#copy = this.#copyAgain();
    }
  }

  /** `begun` gives the copy to remove if this fails. */
  async #fill(sink: RangeSink, begun?: () => Copy | undefined): Promise<void> {
    try {
      if (await this.#fillFromTarget(sink)) return;
      const status = await this.#request({ url: this.address }, sink);
      if (status) throw statusError(this.address, status);
    } catch (error) {
      const copy = begun?.();
      if (copy) this.context.copies.remove(copy.path);
      if (!costsOneInput(error) || error instanceof RemoteFileError) throw error;
      const message = `${this.name} can't be read: ${error.message}${mayPassByItself(error) ? ` ${TRY_AGAIN}` : ""}`;
      throw new RemoteFileError(message, error.passing, { cause: error });
    }
  }

  /** If the target of its redirects fails, the file's own address may lead to a fresh signature or another mirror. */
  async #fillFromTarget(sink: RangeSink): Promise<boolean> {
    try {
      return this.#target !== undefined && (await this.#request(this.#target, sink)) === undefined;
    } catch (error) {
      if (!(error instanceof UnavailableError)) throw error;
      return false;
    }
  }

  /** Gives the status of a response that is not the file. */
  async #request(where: Pick<FetchRequest, "url" | "linkedFrom">, sink: RangeSink): Promise<number | undefined> {
    const { url, status, discard } = await this.context.fetch({ ...where, sink });
    discard();
    if (!isOfFile(status)) return status;
    const { origin, password, username } = new URL(this.address);
    // A password goes with the file's own address only.
    const needsPassword = (password || username) && new URL(url).origin === origin;
    if (url !== where.url && !needsPassword) this.#target = { url, linkedFrom: this.name };
    return undefined;
  }
}
