import * as errors from "./errors.js";
import type { Cell } from "./rows.js";
import { withoutCredentials } from "./urls.js";

/** An error as plain data. */
export interface PlainError {
  name: string;
  message: string;
  passing?: boolean;
  status?: number;
}

/** A failed input as plain data, with all that it takes to ask for it again. */
export interface PlainFailure {
  input: string;
  error: PlainError;
  /** The page, where the failure is one page's. */
  page?: { url: string; readFrom: string; date?: string; linkedFrom?: string };
  carried?: Cell[];
}

export function plainError(error: Error): PlainError {
  return { ...error, name: error.name, message: withoutCredentials(error.message) };
}

const CLASSES = new Map<string, unknown>(Object.entries(errors));

/** The error with its class again. */
export function reviveError({ message, ...properties }: PlainError): errors.BacktrawlError {
  const named: unknown = CLASSES.get(properties.name);
  const kind = typeof named === "function" ? named : Error;
  return Object.assign(Reflect.construct(Error, [message], kind), properties);
}

/** Whether the error is one input's, so that the run can go on without it. */
export function costsOneInput(error: unknown): error is errors.BacktrawlError {
  return (
    error instanceof errors.BacktrawlError &&
    !(error instanceof errors.UsageError || error instanceof errors.StorageError)
  );
}
