import type { ComponentChildren, JSX } from "preact";
import { figure } from "../../../model/figures.js";

interface Props {
  failures: { count: number; messages: string[] };
  /** What the failures mean for the figures on the screen. */
  effect: string;
  children?: ComponentChildren;
}

/** What a reading of the pages could not read. */
export function Failures({ failures: { count, messages }, effect, children }: Props): JSX.Element | null {
  if (count === 0) return null;
  return (
    <details class="problem">
      <summary>
        {figure(count)} {count === 1 ? "page or file is" : "pages or files are"} unreadable or flawed, so {effect}
      </summary>
      {messages.map((message, at) => (
        <p key={at}>{message}</p>
      ))}
      {count > messages.length && <p>and {figure(count - messages.length)} more</p>}
      {children}
    </details>
  );
}
