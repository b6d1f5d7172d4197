import { createHash } from "node:crypto";
import { TemporaryDatabase } from "./sqlite.js";

/** A map of texts that moves to a temporary file when it outgrows memory. */
interface SpillingMap {
  /** Sets the value, and says whether that changed anything. */
  update(key: string, value?: string): boolean;
  has(key: string): boolean;
  close(): void;
}

const IN_MEMORY = 50_000;

/** 144 bits stand in for a text, which may be long, or a slice that holds on to its whole page. */
const digestOf = (text: string): string => createHash("sha256").update(text).digest("base64").slice(0, 24);

function openDisk(): SpillingMap {
  const database = new TemporaryDatabase("CREATE TABLE entries (key TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID");
  const upsert =
    "INSERT INTO entries VALUES (?, ?) ON CONFLICT DO UPDATE SET value = excluded.value WHERE value <> excluded.value";
  return {
    update: (key, value = "") => database.run(upsert, key, value) > 0,
    has: (key) => database.one("SELECT 1 FROM entries WHERE key = ?", key) !== undefined,
    close: () => database.close(),
  };
}

export function spillingMap(inMemory: number = IN_MEMORY): SpillingMap {
  const recent = new Map<string, string>();
  let disk: SpillingMap | undefined;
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
    has: (text) => recent.has(digestOf(text)) || (disk?.has(digestOf(text)) ?? false),
    close: () => disk?.close(),
  };
}
