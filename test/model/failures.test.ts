import { expect, test } from "vitest";
import { BacktrawlError, LimitError, RefusedError, StatusError } from "../../dist/model/errors.js";
import { plainError, reviveError } from "../../dist/model/failures.js";
import { DisallowedError } from "../../dist/net/robots.js";
import { PageLostError } from "../../dist/run/pool.js";

const afterJournal = (error) => reviveError(JSON.parse(JSON.stringify(plainError(error))));

test.each([
  [new StatusError("Gone.", 410), StatusError],
  [new DisallowedError("No."), RefusedError],
  [new PageLostError("Slow.", [0, 0]), LimitError],
])("%o comes back as the nearest class that the library exports", (error, kind) => {
  expect(afterJournal(error)).toBeInstanceOf(kind);
  expect(afterJournal(error)).toMatchObject({ name: error.name, message: error.message, passing: error.passing });
});

test("a failure that an earlier release stored under a name of its own is still a BacktrawlError", () => {
  expect(reviveError({ name: "EncodingError", message: "Corrupt." })).toBeInstanceOf(BacktrawlError);
});

test("a fault in the code never passes for an input's failure", () => {
  expect(afterJournal(new TypeError("A bug."))).not.toBeInstanceOf(BacktrawlError);
});
