import { join } from "node:path";
import { beforeEach, expect, test, vi } from "vitest";
import { keyFrom, placeInService } from "../../dist/services/account.js";
import { openItem } from "../../dist/services/archive-org.js";
import { items, KEYS } from "../support/depositories.js";
import { folderWith } from "../support/evidence.js";
import { site } from "../support/server.js";

beforeEach(() => void Object.assign(process.env, KEYS));

async function putThrough(locationFor) {
  const item = await items((_, response, { path }) => {
    const location = locationFor(path);
    return location && response.writeHead(307, { location }).end();
  });
  Object.assign(process.env, item.env);
  const file = {
    name: "a",
    path: join(folderWith({ a: "a" }), "a"),
    bytes: 1,
    md5: "0cc175b9c0f1b6a831c399e269772661",
  };
  await openItem("tables", [], {}).put(file, 1);
  return item.stored;
}

test("an upload follows a 307 inside its service, with its keys, body and metadata", async () => {
  const stored = await putThrough((path) => path.startsWith("/tables") && "/storage/a");
  expect(String(stored.get("a"))).toBe("a");
});

test("a 307 to another server is not followed, and a loop ends", async () => {
  const other = await site({});
  await expect(putThrough(() => `${other.url}/a`)).rejects.toThrow(/not the same service/);
  expect(other.requests).toEqual([]);
  await expect(putThrough((path) => path)).rejects.toThrow(/redirects more than 5 times/);
});

test.each([
  ["https://s3.us.archive.org", "https://ia1.s3dns.us.archive.org/a", "https://ia1.s3dns.us.archive.org/a"],
  ["https://s3.us.archive.org", "http://s3dns.us.archive.org:80/a", "https://s3dns.us.archive.org/a"],
  ["https://s3.us.archive.org", "https://notarchive.org/a", undefined],
  ["https://s3.us.archive.org", "https://archive.org.example/a", undefined],
  ["https://store.example", "https://s3.us.archive.org/a", undefined],
  ["https://store.example", "http://store.example/a", undefined],
])("keys for %s that are sent on to %s go to %s", (endpoint, target, place) => {
  expect(placeInService(endpoint, new URL(target))).toBe(place);
});

test("a key's file may be UTF-16, as Windows PowerShell writes it", () => {
  vi.stubEnv("TEST_KEY_FILE", join(folderWith({ key: Buffer.from("\ufeffmade-up\r\n", "utf16le") }), "key"));
  expect(keyFrom("TEST_KEY", "yours")).toBe("made-up");
});
