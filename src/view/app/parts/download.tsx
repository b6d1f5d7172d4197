import type { ComponentChildren, JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { request } from "../requests.js";
import { subjectShown } from "../title.js";

const slug = (text: string): string =>
  text
    .toLowerCase()
    .replace(/[^\p{L}\p{M}\p{N}]+/gu, "-")
    .slice(0, 50)
    .replace(/^-|-$/g, "");

/** A file's name that tells what the view is about and what the file holds: `sample-top-hosts.csv`. */
export const downloadName = (what: string, extension: string, subject = subjectShown()): string =>
  `${[subject, what].map(slug).filter(Boolean).join("-")}.${extension}`;

/** Hands a file to the browser. */
export function saveFile(content: Blob, name: string): void {
  const href = URL.createObjectURL(content);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  // The browser reads it only after the user has chosen a folder.
  setTimeout(() => URL.revokeObjectURL(href), 600_000);
}

interface Props {
  /** The file's address on the server. */
  from: string;
  name(): string;
  label?: string;
  look?: "link" | "button" | "primary";
  children: ComponentChildren;
}

/** Offers a file. The browser gets it only once it is whole. */
export function Download({ from, name, label, look = "link", children }: Props): JSX.Element {
  const [waiting, setWaiting] = useState(false);
  const [error, setError] = useState<string>();
  const stopping = useRef<AbortController>(undefined);
  useEffect(() => setError(undefined), [from]);

  async function download(): Promise<void> {
    stopping.current = new AbortController();
    const { signal } = stopping.current;
    const fileName = name();
    setWaiting(true);
    setError(undefined);
    try {
      const response = await request(from, { signal });
      const content = await response.blob().catch(() => {
        throw new Error("The connection broke, or the browser has no room for the file.");
      });
      saveFile(content, fileName);
    } catch (failure) {
      if (!signal.aborted) setError((failure as Error).message);
    }
    setWaiting(false);
  }

  return (
    <span class="download">
      {waiting && <output class="quiet">Preparing the file… </output>}
      <button
        type="button"
        class={look === "button" ? undefined : look}
        aria-label={waiting ? undefined : label}
        onClick={waiting ? () => stopping.current?.abort() : download}
      >
        {waiting ? "Cancel" : children}
      </button>
      {error && (
        <span class="problem" role="alert">
          The download failed. {error}
        </span>
      )}
    </span>
  );
}
