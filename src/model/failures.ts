import * as errors from "./errors.js";
import type { Cell } from "./rows.js";
import { withoutCredentials } from "./urls.js";

/** What became of a page, where a run treats that otherwise than a plain failure. A `flawed` page has given its rows. */
export type Outcome = "flawed" | "no link" | "redirects away" | "redirects to itself";

/** An error as plain data. */
export interface PlainError {
  name: string;
  message: string;
  /** Where `name` is no class of the library's: the nearest one above it, or `Error` for a fault in the code. */
  base?: string;
  passing?: boolean;
  status?: number;
  outcome?: Outcome;
}

/** A failed input as plain data, with all that it takes to request it again. */
export interface PlainFailure {
  input: string;
  error: PlainError;
  /** The page, where the failure is one page's. */
  page?: { url: string; readFrom: string; date?: string; linkedFrom?: string; isLink?: boolean };
  carried?: Cell[];
}

export const isFlaw = ({ error }: PlainFailure): boolean => error.outcome === "flawed";

const CLASSES = new Map<string, unknown>(Object.entries(errors));

export function plainError(error: Error): PlainError {
  const plain = { ...error, name: error.name, message: withoutCredentials(error.message) };
  if (CLASSES.get(error.name) === error.constructor) return plain;
  let base = error.constructor;
  while (base.name && CLASSES.get(base.name) !== base) base = Object.getPrototypeOf(base);
  return { ...plain, base: base.name || "Error" };
}

/** The error of a page that has given its rows all the same. */
export const plainFlaw = (error: errors.FlawedPageError): PlainError => ({ ...plainError(error), outcome: "flawed" });

/** The error with its class again, or with the nearest one that the library exports. */
export function reviveError({ message, base, ...properties }: PlainError): errors.BacktrawlError {
  const known = CLASSES.get(base ?? properties.name) as typeof Error | undefined;
  const kind = base === "Error" ? Error : (known ?? errors.BacktrawlError);
  return Object.assign(Reflect.construct(Error, [message], kind), properties) as errors.BacktrawlError;
}

/** Whether the error is one input's, so that the run can go on without it. */
export function costsOneInput(error: unknown): error is errors.BacktrawlError {
  return (
    error instanceof errors.BacktrawlError &&
    !(error instanceof errors.UsageError || error instanceof errors.StorageError)
  );
}

/** Whether the error is one input's, and would come again at another try. */
export const isPermanentFailure = (error: unknown): error is errors.BacktrawlError =>
  costsOneInput(error) && !error.passing;
