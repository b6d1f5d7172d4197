// A worker that was told to write into an output can't be stopped for sure: it may be suspended, and go on days later.
// So its places are noted first, and get no other bytes than the noted ones for as long as the file exists.
import { constants, createReadStream, existsSync } from "node:fs";
import { appendFile } from "node:fs/promises";
import { createInterface } from "node:readline";
import { crcOf, type Stretch, sizeOf } from "./stored-blocks.js";

/** A block's place in an output, and the checksum of the bytes that belong there. */
export type Reservation = [offset: number, size: number, crc: number];

/** Adds a line for the stretch, and waits until it is on the disk. */
export function addReservations(path: string, { start, blocks }: Stretch): Promise<void> {
  const line: Reservation[] = [];
  let offset = start;
  for (const block of blocks.filter((one) => sizeOf(one) > 0)) {
    line.push([offset, sizeOf(block), crcOf(block)]);
    offset += sizeOf(block);
  }
  const { O_WRONLY, O_CREAT, O_APPEND, O_DSYNC } = constants;
  // The line break goes first, to end a line that a kill has torn.
  return appendFile(path, `\n${JSON.stringify(line)}`, { flag: O_WRONLY | O_CREAT | O_APPEND | O_DSYNC });
}

/** No worker has heard of a line that is torn. */
function reservationsIn(line: string): Reservation[] {
  try {
    return JSON.parse(line);
  } catch {
    return [];
  }
}

/** The reserved places that end after the offset, the last one first. */
export async function reservationsAfter(path: string, from: number): Promise<Reservation[]> {
  const found: Reservation[] = [];
  for await (const line of existsSync(path) ? createInterface(createReadStream(path)) : []) {
    for (const place of reservationsIn(line)) if (place[0] + place[1] > from) found.push(place);
  }
  return found.sort(([a], [b]) => b - a);
}
