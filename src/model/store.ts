import type { Capture } from "./capture.js";

/** Narrows the mementos that `recall` may give. */
export interface RecallFilter {
  /** Only one that was captured in this second. */
  timestamp?: string;
  /** Only one that answered the address at this instant or later. */
  since?: number;
}

/** Somewhere to keep what was fetched. */
export interface Store {
  /** The memento that was kept as the answer to exactly this address. */
  recall(asked: string, filter?: RecallFilter): Promise<Capture | undefined>;
  /** The copy of this archive's memento, whichever address led to it. */
  copyOf(archive: string, timestamp: string, url: string): Promise<Capture | undefined>;
  /**
   * Reads the capture's body, keeps it, and returns the same capture with a body that is still unread.
   * `asked` is the memento address that it answered, for `recall`; live captures have none.
   */
  keep(capture: Capture, asked?: string): Promise<Capture>;
}
