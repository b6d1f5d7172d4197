import type { ComponentChildren, JSX } from "preact";
import { address, type Params } from "../address.js";
import type { TableName } from "../server-types.js";
import { Download, downloadName } from "./download.js";

interface Props {
  title: string;
  /** The table that the card shows, to download. */
  table?: [TableName, Params];
  /** What else stands beside the title. */
  beside?: ComponentChildren;
  children: ComponentChildren;
}

export function Card({ title, table, beside, children }: Props): JSX.Element {
  return (
    <section class="card" aria-label={title}>
      <header>
        <h2>{title}</h2>
        {beside}
        {table && (
          <Download
            from={address(`/tables/${table[0]}.csv`, table[1])}
            name={() => downloadName(title, "csv")}
            label={`Download CSV: ${title}`}
          >
            Download CSV
          </Download>
        )}
      </header>
      {children}
    </section>
  );
}
