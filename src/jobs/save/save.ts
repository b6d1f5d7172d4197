import type { Column } from "../../model/rows.js";
import type { Inputs } from "../../run/inputs/inputs.js";
import type { JobOptions, TableOptions } from "../../run/options.js";
import { type Rows, runJob } from "../../run/rows.js";
import { settingsOf } from "../../run/settings.js";

export interface SaveOptions extends JobOptions, TableOptions {
  /** An address that ends in `/web`. It gets your archive.org keys. Default: `BACKTRAWL_ARCHIVE`, else `wayback`. */
  archive?: string;
  /** A capture this recent will do; `0` saves in any case. Default: `30d`. */
  within?: string;
  /** Captures to start a minute, over all of your processes. Default: 6. The Wayback Machine allows 7. */
  rate?: number;
  /** Seconds that one capture may take. Default: 600. */
  timeout?: number;
  userAgent?: string;
}

export type SaveRow = {
  url: string;
  status: "saved" | "existing" | "failed";
  memento: string | null;
  /** Whether the site turned the archive away. `capture` takes these rows. */
  refused: boolean;
  error: string | null;
};

const COLUMNS: Column[] = [
  { name: "url" },
  { name: "status" },
  { name: "memento" },
  { name: "refused", type: "boolean" },
  { name: "error" },
];

export function save(inputs: Inputs, options: SaveOptions = {}): Rows<SaveRow> {
  return runJob(inputs, options, async () => {
    const { archives, within } = settingsOf(options);
    const { saveEngine } = await import("./engine.js");
    const engine = await saveEngine(archives[0], { ...options, within }, COLUMNS);
    return { name: "save", want: "urls", columns: COLUMNS, fixed: {}, failuresAreRows: true, engine };
  });
}
