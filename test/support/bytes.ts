import { createHash } from "node:crypto";
import { expect } from "vitest";

export const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");

/** Bytes that gzip can't shrink, the same on every run. */
export const noise = (seed, outputLength: number) =>
  createHash("shake128", { outputLength }).update(String(seed)).digest();

/** Says where large bodies first differ, which `toEqual` would take minutes to. */
export function expectSameBytes(actual: Buffer, expected: Buffer) {
  if (actual.equals(expected)) return;
  const differing = actual.findIndex((byte, at) => byte !== expected[at]);
  const at = differing < 0 ? actual.length : differing;
  const around = (bytes) => ({ size: bytes.length, text: bytes.toString("latin1", Math.max(at - 60, 0), at + 60) });
  expect(around(actual), `the bytes differ at ${at}`).toEqual(around(expected));
}
