// What the app shows of work that runs on the server: its progress, what it waits for, and its failures.
import { inputName } from "../../archives/addresses.js";
import { BacktrawlError, type Failure, messageOf } from "../../model/errors.js";
import { withoutCredentials } from "../../model/urls.js";
import type { JobOptions } from "../../run/options.js";
import type { Progress } from "../../run/progress.js";

const KEPT = 100;

export interface WorkStatus {
  progress?: Progress;
  /** What the work is waiting for, if it has said so since it last got on. */
  notice?: string;
}

/** The options with which a job keeps the status up to date. */
export const reportingTo = (status: WorkStatus): Required<Pick<JobOptions, "onProgress" | "onNotice">> => ({
  onProgress(progress) {
    const last = status.progress;
    if (progress.inputs !== last?.inputs || progress.pages !== last.pages) status.notice = undefined;
    status.progress = { ...progress };
  },
  onNotice: (notice) => Object.assign(status, { notice }),
});

export const problemOf = (error: unknown): string =>
  error instanceof BacktrawlError ? error.message : `Unexpected error: ${messageOf(error)}.`;

/** A message that names each capture in the user's files by its URL and day. */
export const readable = (message: string): string =>
  withoutCredentials(message).replace(/(?:file|https?):\/\/\S*[^\s:.,]/g, inputName);

/** How many inputs of a run could not be read or are flawed, and what was wrong with the first ones. */
export class FailureSample {
  count = 0;
  readonly messages: string[] = [];

  readonly add = ({ input, error: { message } }: Failure): void => {
    if (++this.count <= KEPT) this.messages.push(readable(message.includes(input) ? message : `${input}: ${message}`));
  };
}
