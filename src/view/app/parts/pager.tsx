import type { JSX } from "preact";
import { figure } from "../../../model/figures.js";
import { changed } from "../address.js";

interface Props {
  list: { rows: unknown[]; skip: number; previous?: number; next?: number };
  total: number;
  /** The parameter that holds the list's place in the address. */
  param?: string;
}

function showStart({ currentTarget }: MouseEvent): void {
  const list = (currentTarget as Element).closest("nav")?.parentElement;
  if (list && list.getBoundingClientRect().top < 0) list.scrollIntoView();
}

/** Which part of a list is shown, and the way to the others. */
export function Pager({ list: { rows, skip, previous, next }, total, param = "skip" }: Props): JSX.Element | null {
  if (previous === undefined && next === undefined) return null;
  return (
    <nav class="pager" aria-label="More results">
      <span class="quiet">
        {figure(skip + 1)} to {figure(skip + rows.length)} of {figure(total)}
      </span>
      {Object.entries({ Previous: previous, Next: next }).map(
        ([name, to]) =>
          to !== undefined && (
            <a key={name} class="button" href={changed({ [param]: to || undefined })} onClick={showStart}>
              {name}
            </a>
          ),
      )}
    </nav>
  );
}
