import type { Writable } from "node:stream";
import type { Tuning } from "../run/tuning.js";

/** The exit code of a command whose signal has aborted. */
export const INTERRUPTED = 130;

type Screen = Writable & { isTTY?: boolean; columns?: number };

/** What a command needs of the process that it runs in. One that shares its process gets no `tune` or `onCrash`. */
export interface Host {
  stdout: Screen;
  stderr: Screen;
  /** Aborts at Ctrl-C. */
  signal: AbortSignal;
  tune?(tuning: Tuning): Promise<void>;
  /** Takes what is to report an error that nothing has caught, before the process ends. */
  onCrash?(report: (error: unknown) => void): void;
}
