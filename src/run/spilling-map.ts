import { createHash } from "node:crypto";
import { sqliteFile } from "../formats/sqlite.js";
import { scratchFile } from "./scratch.js";

/** A map of texts that moves to a temporary file when it outgrows memory. */
export interface SpillingMap {
  /** Sets the value, and says whether that changed anything. */
  update(key: string, value?: string): boolean;
  close(): void;
}

const IN_MEMORY = 50_000;

/** 144 bits stand in for a text, which may be long, or a slice that holds on to its whole page. */
const digestOf = (text: string): string => createHash("sha256").update(text).digest("base64").slice(0, 24);

function openDisk(): { update(key: string, value: string): boolean; close(): void } {
  const file = scratchFile();
  const database = sqliteFile(file.path);
  database.exec(`pragma journal_mode = off; pragma synchronous = off; pragma cache_size = -65536;
    create table entries (key text primary key, value text) without rowid; begin`);
  const upsert = database.prepare(
    "insert into entries values (?, ?) on conflict do update set value = excluded.value where value <> excluded.value",
  );
  return {
    update: (key, value) => upsert.run(key, value).changes > 0,
    close() {
      database.close();
      file.remove();
    },
  };
}

export function spillingMap(inMemory: number = IN_MEMORY): SpillingMap {
  const recent = new Map<string, string>();
  let disk: ReturnType<typeof openDisk> | undefined;
  return {
    update(text, content = "") {
      const [key, value] = [digestOf(text), content && digestOf(content)];
      if (recent.get(key) === value) return false;
      if (recent.size >= inMemory) {
        if (!disk) {
          disk = openDisk();
          for (const entry of recent) disk.update(...entry);
        }
        recent.clear();
      }
      recent.set(key, value);
      return disk?.update(key, value) ?? true;
    },
    close: () => disk?.close(),
  };
}
