// A revisit whose original can't be found is a missing row. There may be millions, so an input names them all at once.
import { type Failure, NotArchivedError } from "../model/errors.js";
import { type PlainError, plainError } from "../model/failures.js";
import { figure } from "../model/figures.js";

/** A failure that says how many revisits it stands for, so that those of one input can be added up. */
type OrphansError = PlainError & { revisits: number };

function orphansText(count: number): string {
  const what =
    count === 1
      ? "1 revisit gives no row, since its original was"
      : `${figure(count)} revisits give no rows, since their originals were`;
  return `${what} not found. Name the files of the earlier harvests with --originals, and run again.`;
}

export const orphansError = (revisits: number): OrphansError => ({
  ...plainError(new NotArchivedError(orphansText(revisits))),
  revisits,
});

/** How many revisits an error from `orphansError` stands for. It is 0 for any other. */
export const orphansIn = (error: object): number => ("revisits" in error ? Number(error.revisits) : 0);

export const orphansFailure = (input: string, count: number): Failure => ({
  input,
  error: new NotArchivedError(orphansText(count)),
});
