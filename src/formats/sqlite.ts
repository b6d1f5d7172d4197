import { createRequire } from "node:module";
import type Database from "libsql";

/** Opens or makes a SQLite file. The library is native, and loads only when a run needs it. */
export function sqliteFile(path: string): Database.Database {
  const Sqlite: typeof Database = createRequire(import.meta.url)("libsql");
  return new Sqlite(path);
}
