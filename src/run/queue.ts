import { type Failure, UsageError } from "../model/errors.js";
import type { RateLimiter } from "../net/rate-limiter.js";
import type { Ahead } from "./engines/joined.js";
import type { Task } from "./engines/page-work.js";
import type { Engine } from "./part.js";

/** What a queue's engine needs of the run that it works for. */
export interface Coordinating {
  local: Engine;
  /** The files and folders that may hold the originals of revisits. */
  originalFiles(): Promise<string[]>;
  onNotice(text: string): void;
  /** Told of damage in a local archive, as often as it is met. */
  onFailure(failure: Failure): void;
}

export interface OpenQueue {
  /** The rate limit that the workers keep to. */
  limiter: RateLimiter;
  engine(task: Task, run: Coordinating): Ahead;
  close(): Promise<void>;
}

/** Opens a run's way to workers on other machines. */
export type Queue = (hooks: {
  folder: string | undefined;
  signal: AbortSignal;
  onNotice: ((text: string) => void) | undefined;
  onWorkers(count: number): void;
}) => Promise<OpenQueue>;

let queueAt: ((address: string) => Queue) | undefined;

export function readQueueAddressesWith(read: (address: string) => Queue): void {
  queueAt = read;
}

export function queueOf(option: string | Queue): Queue {
  if (typeof option === "function") return option;
  if (!queueAt) throw new UsageError('To give a queue by its address, import the job from "backtrawl".');
  return queueAt(option);
}
