import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";

const PAUSE = 180;

interface Props {
  label: string;
  value: string;
  onType(value: string): void;
  type?: "text" | "search" | "date";
  class?: string;
  placeholder?: string;
}

/** A text box that reports what was typed after a short pause, or when it is left. */
export function Typed({ label, value, onType, type = "text", ...rest }: Props): JSX.Element {
  const [unsent, setUnsent] = useState<string>();
  const latest = useRef(onType);
  latest.current = onType;
  function send(): void {
    if (unsent === undefined) return;
    latest.current(unsent);
    setUnsent(undefined);
  }
  useEffect(() => {
    const timer = setTimeout(send, PAUSE);
    return () => clearTimeout(timer);
  }, [unsent]);
  return (
    <input
      {...rest}
      type={type as "text"}
      aria-label={label}
      spellcheck={false}
      autocomplete="off"
      value={unsent ?? value}
      onInput={(event) => setUnsent(event.currentTarget.value)}
      onBlur={send}
      onKeyDown={(event) => event.key === "Enter" && send()}
    />
  );
}
