import "./index.js";
import { described, type JobDescription } from "./entry.js";

/** The description of every job in the list, in its order. */
export const JOBS: readonly JobDescription[] = described;

export { jobNamed } from "./entry.js";
