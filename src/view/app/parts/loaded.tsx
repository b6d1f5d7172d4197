import type { ComponentChildren, JSX } from "preact";
import type { Loading } from "../requests.js";

interface Props<T> {
  from: Loading<T>;
  /** What is being done meanwhile. */
  doing: string;
  children(value: T): ComponentChildren;
}

/** An answer, or that it is on its way, or why there is none. */
export function Loaded<T>({ from, doing, children }: Props<T>): JSX.Element {
  const { value, error, busy, work, retry } = from;
  if (error !== undefined) {
    return (
      <p class="problem" role="alert">
        {error}{" "}
        <button type="button" onClick={retry}>
          Try again
        </button>
      </p>
    );
  }
  const waiting = (
    <p class="loading" role="status">
      {doing}… {work?.share !== undefined && `${Math.floor(work.share * 100)}%`} {work?.notice}
    </p>
  );
  if (value === undefined) return waiting;
  return (
    <>
      {busy && work && waiting}
      <div aria-busy={busy}>{children(value)}</div>
    </>
  );
}
