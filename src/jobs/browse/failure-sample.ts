import type { Failure } from "../../model/errors.js";
import { withoutCredentials } from "../../model/urls.js";

const KEPT = 100;

/** A message that names each capture in the user's files by its URL and day. */
export const readable = (message: string): string =>
  withoutCredentials(message).replace(
    /file:\/\/\S*?\/(\d{4})(\d\d)(\d\d)\d{6}\/(https?:\S*[^\s:.,])/g,
    "$4 ($1-$2-$3)",
  );

/** How many inputs of a run could not be read or are flawed, and what was wrong with the first ones. */
export class FailureSample {
  count = 0;
  readonly messages: string[] = [];

  readonly add = ({ input, error: { message } }: Failure): void => {
    if (++this.count <= KEPT) this.messages.push(readable(message.includes(input) ? message : `${input}: ${message}`));
  };
}
