// A run's WARC, ARC and WACZ files on servers. Their signatures and passwords stay in here: all other code knows such a
// file by a path that names one version of it, and reads it through `openSource`.
import { remoteName } from "../../collection/files.js";
import { NotKeptError, UsageError } from "../../model/errors.js";
import { withoutFragment } from "../../model/urls.js";
import type { LiveOptions } from "../../net/stack.js";
import { type ByteSource, lendSources } from "../../storage/bytes.js";
import { isRemote, versionedPath, versionIn } from "../../storage/paths.js";
import type { FileContext, RemoteFile } from "./file.js";

export interface RemoteFileOptions extends Omit<LiveOptions, "transport" | "store" | "robots" | "logins"> {
  offline?: boolean;
  /** How many threads read side by side. */
  threads?: number;
  /** Ends the requests that are under way, as closing does. */
  signal?: AbortSignal;
  /** Told of each response that was read with credentials. */
  onPrivate?(): void;
  /** Told the name of each file that is opened. */
  onRemote?(name: string): void;
}

/** The runs in this thread that have files open. Two may read the same file, and either may end first. */
const runs = new Set<RemoteFiles>();

export class RemoteFiles {
  readonly #ending = new AbortController();
  readonly #signal: AbortSignal;
  /** By the address as it was given. A failure stays too, so that every reading of the inputs finds the same. */
  readonly #opened = new Map<string, Promise<RemoteFile>>();
  /** The address behind each path, and the first one that was given for each name. */
  readonly #addresses = new Map<string, string>();
  /** The names of the files that only this process can read. */
  readonly #own = new Set<string>();
  #context: Promise<FileContext> | undefined;
  #stopLending: (() => void) | undefined;
  /** Whether any server has sent a whole file in place of a range. */
  hasCopies = false;
  #hasRanges = false;

  constructor(private readonly options: RemoteFileOptions) {
    this.#signal = options.signal ? AbortSignal.any([this.#ending.signal, options.signal]) : this.#ending.signal;
  }

  /** Notes a signed address, by which its file is read wherever only its name is given. Other texts are passed over. */
  know(given: string): void {
    if (!isRemote(given)) return;
    const [address, name] = [withoutFragment(new URL(given).href), remoteName(given)];
    if (address === name) return;
    this.#own.add(name);
    if (!this.#addresses.has(name)) this.#addresses.set(name, address);
  }

  /** As `know`, for the addresses in `--archive` and `--originals`, which the run's settings hold by their names alone. */
  knowArchives(given: readonly string[]): void {
    const queries = new Map<string, string>();
    for (const address of given) {
      const [name, { search }] = [remoteName(address), new URL(address)];
      if ((queries.get(name) ?? search) !== search) {
        throw new UsageError(
          `--archive and --originals can't tell apart two addresses that differ only after the "?", as those of ${name} do. ` +
            "If they are one file, give one of them. If not, download them, and give their paths.",
        );
      }
      queries.set(name, search);
      this.know(address);
    }
  }

  /** The path of the file at this address as it is now. A path, remote or not, stays as it is. */
  async pathOf(given: string): Promise<string> {
    if (!isRemote(given)) return given;
    const name = remoteName(given);
    if (versionIn(given)) return this.#lend(given, this.#addresses.get(name) ?? name);
    this.know(given);
    const address = withoutFragment(new URL(given).href);
    return this.pathAt(address === name ? (this.#addresses.get(name) ?? name) : address);
  }

  /** As `pathOf`, for an input. That is read by its own address, whatever other addresses have the same name. */
  async pathAt(address: string): Promise<string> {
    this.know(address);
    const { name, version, isCopied } = await this.#open(address);
    if (isCopied) this.#own.add(name);
    this.hasCopies ||= isCopied;
    this.#hasRanges ||= !isCopied;
    return this.#lend(versionedPath(name, version), address);
  }

  /** Begins to open an input whose turn is near, once it seems that this takes no more than its first bytes. */
  openAhead(address: string): void {
    // A failure is named in its turn.
    if (this.#hasRanges && !this.hasCopies) this.#open(address).catch(() => {});
  }

  pathsOf(given: readonly string[]): Promise<string[]> {
    return Promise.all(given.map((one) => this.pathOf(one)));
  }

  /** Whether no other process can read the file: its address has a secret, or its server has sent it whole to this one. */
  isOwn(path: string): boolean {
    return this.#own.size > 0 && isRemote(path) && this.#own.has(remoteName(path));
  }

  async close(): Promise<void> {
    this.#ending.abort();
    this.#stopLending?.();
    runs.delete(this);
    (await this.#context?.catch(() => undefined))?.copies.close();
  }

  #lend(path: string, address: string): string {
    this.#signal.throwIfAborted();
    runs.add(this);
    if (!this.#addresses.has(path)) this.#addresses.set(path, address);
    this.#stopLending ??= lendSources((asked) => (this.#addresses.has(asked) ? this.#sourceAt(asked) : undefined));
    return path;
  }

  async #sourceAt(path: string): Promise<ByteSource> {
    const { size, version } = await this.#withFile(path, async (file) => file);
    return { size, version, read: (...range) => this.#withFile(path, (file) => file.read(...range)) };
  }

  async #withFile<Result>(path: string, use: (file: RemoteFile) => Promise<Result>): Promise<Result> {
    try {
      this.#signal.throwIfAborted();
      const file = await this.#open(this.#addresses.get(path) as string);
      // The path may come from another process, which saw the file earlier.
      if (file.version !== versionIn(path)) throw (await import("./transfers.js")).changedError(file.name);
      return await use(file);
    } catch (error) {
      const other = this.#signal.aborted && [...runs].find((run) => !run.#signal.aborted && run.#addresses.has(path));
      if (!other) throw error;
      return other.#withFile(path, use);
    }
  }

  #open(address: string): Promise<RemoteFile> {
    const open = async (): Promise<RemoteFile> => {
      const name = remoteName(address);
      this.options.onRemote?.(name);
      if (this.options.offline) {
        throw new NotKeptError(
          `${name} lies on a server, which an offline run doesn't contact, and no collection keeps such a file. ` +
            "Download it with backtrawl get, and give its path.",
        );
      }
      this.#context ??= this.#openContext();
      const [{ RemoteFile }, context] = await Promise.all([import("./file.js"), this.#context]);
      return RemoteFile.open(address, context);
    };
    const file = this.#opened.get(address) ?? open();
    this.#opened.set(address, file);
    return file;
  }

  async #openContext(): Promise<FileContext> {
    const [{ fileFetcher }, { ExtentCache }, { Copies }] = await Promise.all([
      import("../../net/stack.js"),
      import("./extents.js"),
      import("./copies.js"),
    ]);
    const { options } = this;
    const send = fileFetcher({ ...options, insecure: options.insecure === true });
    const fetch: FileContext["fetch"] = async (request) => {
      const response = await send({ ...request, signal: this.#signal });
      if (response.isPrivate) options.onPrivate?.();
      return response;
    };
    return { fetch, extents: new ExtentCache(options.threads), copies: new Copies() };
  }
}
