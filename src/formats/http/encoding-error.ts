import { BacktrawlError } from "../../model/errors.js";

/** A body's transfer or content encoding can't be undone. Look for another capture of the page. */
export class EncodingError extends BacktrawlError {
  constructor(
    readonly encoding: string,
    readonly problem: "corrupt" | "cut short" | "not supported",
  ) {
    super(`The body can't be read: its ${encoding} encoding is ${problem}. Try another capture of the page.`);
  }
}
