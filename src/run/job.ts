import type { Encoding } from "../formats/tables/codec.js";
import type { Failure } from "../model/errors.js";
import type { Column } from "../model/rows.js";
import type { PageKinds } from "../read/page.js";
import type { Reader } from "../read/reader.js";
import type { ListingFilter } from "./choose.js";
import type { Feed } from "./feed.js";
import type { HeaderSearch } from "./headers.js";
import type { InputOptions } from "./inputs/inputs.js";
import type { JobOptions } from "./options.js";
import type { Engine, LastStep } from "./part.js";
import type { Coordinator } from "./queue/coordinator.js";
import type { Settings } from "./settings.js";

/** What a job's engine has to work with. */
export interface JobContext {
  /** The job's name. */
  name: string;
  reads?: PageKinds;
  settings: Settings;
  reader: Reader;
  /** Aborts when the run ends, for whatever reason. */
  signal: AbortSignal;
  /** Set when rows go straight to an output. */
  encoding: Encoding | undefined;
  /** Whether last steps must see the rows all the same, but for those of routine pages. */
  isWatched: boolean;
  /** The archive files among all inputs, those still to come too. */
  inputFiles(): Promise<string[]>;
  sharesItsPeriod: Feed["sharesItsPeriod"];
  /** Set when workers elsewhere are to do the work. */
  queue: Coordinator | undefined;
  onNotice: JobOptions["onNotice"];
  /** Told of damage in a local archive. */
  onFailure(failure: Failure): void;
}

/** A job that works through its inputs in order, and so can be resumed. */
export interface Job extends Pick<InputOptions, "want" | "where" | "isPanel" | "takesSites" | "citing"> {
  name: string;
  /** With `documents`, the page engine gives the job PDF and plain text too, for `documentText`. Default: `html`. */
  reads?: PageKinds;
  /** Carried columns follow these. */
  columns: Column[];
  /** The options that decide which rows there are, which a resumed run must share. */
  fixed: Record<string, unknown>;
  /** Whether a page that fails has a row that says so. */
  failuresAreRows?: boolean;
  /** Which captures a listing takes, beyond `per` and `pick`. */
  filter?: Omit<ListingFilter, "per" | "pick">;
  /** Whether each URL's pages must come in order of date. */
  byDate?: boolean;
  /** Whether the pages in files must come as units of their own, since the job goes on from each to others. */
  pageByPage?: boolean;
  engine(context: JobContext): Engine | Promise<Engine>;
  lastSteps?(): LastStep[];
  /** For a job whose pages name some of its columns. `with` gives the columns and steps to use in place of those above. */
  headers?: { search: HeaderSearch; with(headers: string[]): Pick<Job, "columns" | "lastSteps"> };
}
