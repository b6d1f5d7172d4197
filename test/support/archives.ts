import { readBody } from "../../dist/model/capture.js";

/** Network options under which an outage is given up on in milliseconds. */
export const IMPATIENT = { waits: [1, 1, 1], slowDown: 5, rate: undefined };

export const textOf = async (capture) => (await readBody(await capture)).toString();

/** Answers the first requests whose path holds `part` with one fault each. */
export function faults(part: string, ...answers: ((response) => unknown)[]) {
  return (request, response) => {
    const answer = request.url.includes(part) ? answers.shift() : undefined;
    answer?.(response);
    return Boolean(answer);
  };
}

export const parameters = ({ path }) => new URL(path, "http://archive").searchParams;
