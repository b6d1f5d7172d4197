import type { Capture } from "./capture.js";

/** Somewhere to keep what was fetched. */
export interface Store {
  /** The memento that was kept as the answer to exactly this address. */
  recall(asked: string): Promise<Capture | undefined>;
  /**
   * Reads the capture's body, keeps it, and returns the same capture with a body that is still unread.
   * `asked` is the memento address that it answered, for `recall`; live captures have none.
   */
  keep(capture: Capture, asked?: string): Promise<Capture>;
}
