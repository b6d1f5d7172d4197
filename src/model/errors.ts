/** The base of every error that backtrawl means to throw. Its message names the cause and the remedy. */
export class BacktrawlError extends Error {
  /** Whether the error is transient, so that the same request may succeed later. `resume` tries these again. */
  readonly passing: boolean = false;
  /** Set if a request with credentials ended in it, so that no archive stands in. */
  declare isPrivate?: true;

  constructor(message: string, options?: ErrorOptions) {
    super(message, options);
    this.name = new.target.name;
  }
}

/** An option or input can't be meant as given. Mend the call. */
export class UsageError extends BacktrawlError {}

/** The archive has no good capture of the URL, or none near the date. Widen `within`, or ask another archive. */
export class NotArchivedError extends BacktrawlError {}

/** The archive withholds the site. Ask another archive. */
export class BlockedError extends BacktrawlError {}

/** A server can't be reached, broke off or timed out. Try again later. */
export class UnavailableError extends BacktrawlError {
  override readonly passing: boolean = true;
}

/** The archive can't be reached, or answers with an outage page. Try again later. */
export class ArchiveDownError extends UnavailableError {}

/** The archive still says "too many requests" after the pauses. Lower `rate`, or try again later. */
export class RateLimitedError extends ArchiveDownError {}

/** An offline run needs a page or listing that its collection lacks. Run without `offline` to fetch and keep it. */
export class NotKeptError extends BacktrawlError {
  override readonly passing: boolean = true;
}

/** A safety rule forbids the request, such as a link from a public page to a private address. */
export class RefusedError extends BacktrawlError {}

/** A page, header or chain of redirects is past a stated limit. */
export class LimitError extends BacktrawlError {}

/** The site answered with an error page, now or when it was captured. */
export class StatusError extends BacktrawlError {
  constructor(
    message: string,
    readonly status: number,
    override readonly passing: boolean = false,
  ) {
    super(message);
  }
}

/** A record can't be read. Get another copy of the file. */
export class DamagedFileError extends BacktrawlError {
  constructor(
    readonly file: string,
    readonly offset: number,
    problem: string,
  ) {
    super(`${file}: the record at byte ${offset} ${problem}.`);
  }
}

/** A WARC, ARC or WACZ file can't be had from its server, or has changed there. This says nothing of its records. */
export class RemoteFileError extends BacktrawlError {
  /** The server's status, where that is the cause. */
  readonly status: number | undefined;

  constructor(
    message: string,
    override readonly passing: boolean = false,
    options?: ErrorOptions & { status?: number },
  ) {
    super(message, options);
    this.status = options?.status;
  }
}

/** A page was read, but is cut, altered or otherwise not what was asked for. Its rows are given all the same. Check them. */
export class FlawedPageError extends BacktrawlError {
  constructor(
    message: string,
    /** What is wrong: `cut`, `altered`, `undecodable`, `partial`, `shell`, `incomplete` or `stand-in`. */
    readonly kinds: readonly string[],
    override readonly passing: boolean = false,
  ) {
    super(message);
  }
}

/** A table or pipe holds only some of its rows, since its writer stopped early. Finish that run first. */
export class UnfinishedInputError extends BacktrawlError {}

/** A file or folder can't be written, as when the disk is full. It ends the run. Make room, and resume. */
export class StorageError extends BacktrawlError {}

/** The pages' layout changed under the selectors. Mend them and resume. */
export class SelectorsStoppedError extends BacktrawlError {}

/** The site asks for a login in place of one page, though credentials were given. Log in again, and resume. */
export class LoginNeededError extends BacktrawlError {
  override readonly passing: boolean = true;

  constructor(
    message: string,
    /** The host, without `www.`. */
    readonly site: string,
    /** Whether the site sent a login form. */
    readonly isForm: boolean,
    readonly status?: number,
  ) {
    super(message);
  }
}

/** The login has ended, so the run broke off. Log in again, and resume. */
export class LoggedOutError extends BacktrawlError {}

/** A link that would end the login was not followed. */
export class LogoutLinkError extends RefusedError {}

/** An input that gave no result or a flawed one, and why. */
export interface Failure {
  /** The URL, memento or file, in a form that is valid input again. */
  input: string;
  error: BacktrawlError;
}

/** Thrown after the last row when inputs failed and no `onFailure` was given. */
export class FailedInputsError extends BacktrawlError {
  /** @param failures The first of them; `count` says how many there were. */
  constructor(
    readonly failures: Failure[],
    readonly count: number,
  ) {
    const lines = failures.slice(0, 5).map(({ input, error }) => `\n  ${input}: ${error.message}`);
    super(`${count} inputs failed. Pass onFailure to handle each.${lines.join("")}`);
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system error, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && "code" in error ? String(error.code) : undefined;
}
