import type { UnfinishedTable } from "../formats/tables/table.js";
import type { PlainFailure } from "../model/failures.js";
import type { Unit } from "./unit.js";

/** How a file was read. */
interface FileUse {
  /** How much of it, if it may still be growing. */
  bytes?: number;
  /** It was looked at, and is no input that the job can read. */
  isRefused?: boolean;
}

/** Hears which files a run reads and writes, so that a study can record it as a step. Paths come as they were spelled. */
export interface RunWatcher {
  /**
   * A table's cell or a memento's address names this file or folder, by its path or its `file:` address.
   * `from` is the table's folder, if the path was found from there.
   */
  named?(place: string, from?: string): void;
  read?(path: string, use?: FileUse): void;
  /** The run opens the file of this name on a server. */
  remote?(name: string): void;
  /** The run opens the archive at this address. */
  opened?(address: string): void;
  /** Gives the stream to read in place of stdin (`-`) or a named pipe. */
  piped?(name: string, stream: AsyncIterable<Uint8Array>): AsyncIterable<Uint8Array>;
  /** Whether this file stands for a named pipe, whose rows are ordered and dealt to shards otherwise. */
  wasPipe?(path: string): boolean;
  /** The run reads only the whole rows of the table at `path`, which it knows as `name`: that path, or `-`. */
  unfinished?(name: string, path: string, table: UnfinishedTable): void;
  /** On a stage, which has no journals: what `unfinished` was told of the table with this name. */
  wasUnfinished?(name: string): UnfinishedTable | undefined;
  /** This file in the job's own folder is one of its results. */
  wrote?(path: string): void;
  /** Sees each unit once it is done, in order. */
  worked?(unit: Unit, failures: PlainFailure[]): void;
}
