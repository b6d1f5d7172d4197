/** Keeps requests to a host inside its limits. A key is a host, or a host, a space and the name of a lane. */
export interface Pacer {
  /** Resolves when one request may go: evenly spaced within its lane, and never while its host is paused. */
  turn(key: string, perMinute: number, signal?: AbortSignal): Promise<void>;
  /** Holds back every lane of the key's host, requests that are already waiting too. */
  pause(key: string, ms: number): Promise<void>;
}
