// An archive that comes through a pipe is read from a temporary file. That has another path in each run and is gone
// afterwards, so rows and messages show the pipe instead.

import { fileURLToPath, pathToFileURL } from "node:url";
import { temporaryPath, temporaryStart } from "./temporary.js";

/** What stands before the timestamp in the addresses of piped captures. It leads nowhere, as a pipe can't be read again. */
export const PIPE_ADDRESS: string = pathToFileURL("/(pipe)").href;

/** The variable by which `rerun` has a process show the temporary paths, since the step's stored output shows them. */
export const PIPE_PATHS_VARIABLE = "BACKTRAWL_PIPE_PATHS";

const showsPaths = process.env[PIPE_PATHS_VARIABLE] !== undefined;

/** What the user called the pipe of each file. Only the thread that stored it knows. */
const names = new Map<string, string>();

/** A temporary path for the bytes of the pipe with this name. */
export function pathForPipe(name: string): { path: string; remove(): void } {
  const { path, remove } = temporaryPath();
  names.set(path, name);
  return {
    path,
    remove() {
      names.delete(path);
      remove();
    },
  };
}

/** Whether the archive at this address came through a pipe. No other temporary file is read as an archive. */
export const isPiped = (archive: string): boolean =>
  archive.startsWith("file:") && archive.startsWith(pathToFileURL(temporaryStart()).href);

/** An archive's path or address, as a message names it. */
export function shownName(place: string): string {
  return (!showsPaths && names.get(isPiped(place) ? fileURLToPath(place) : place)) || place;
}

/** An archive's address, as the addresses of its captures show it. */
export const shownAddress = (archive: string): string => (!showsPaths && isPiped(archive) ? PIPE_ADDRESS : archive);
