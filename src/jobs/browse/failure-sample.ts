import type { Failure } from "../../model/errors.js";
import { withoutCredentials } from "../../model/urls.js";

const KEPT = 100;

/** How many inputs of a run could not be read or are flawed, and what was wrong with the first ones. */
export class FailureSample {
  count = 0;
  readonly messages: string[] = [];

  readonly add = ({ input, error: { message } }: Failure): void => {
    if (++this.count <= KEPT)
      this.messages.push(withoutCredentials(message.includes(input) ? message : `${input}: ${message}`));
  };
}
