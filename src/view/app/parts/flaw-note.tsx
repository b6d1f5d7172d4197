import type { JSX } from "preact";
import { useApi } from "../requests.js";

/** Says what is wrong with a capture, if it is cut or altered. */
export function FlawNote({ url, at, nth }: { url: string; at: string; nth?: number | string }): JSX.Element | null {
  const { value, busy } = useApi("flaw", { url, at, nth });
  return value && !busy ? (
    <p class="problem" role="status">
      {value}
    </p>
  ) : null;
}
