import { existsSync } from "node:fs";
import { availableParallelism } from "node:os";
import { addressOfFile } from "../archives/addresses.js";
import { archiveAddress } from "../archives/list.js";
import { isRemoteFile, unsigned } from "../collection/files.js";
import { archivesOfRun } from "../collection/run-notes.js";
import type { Scope } from "../model/archive.js";
import { type Period, parsePeriod, parseRange, parseWithin } from "../model/dates.js";
import { UsageError } from "../model/errors.js";
import { type Pattern, patternsOf } from "../model/patterns.js";
import { type By, PER_CHOICES, type Per, PICK_CHOICES, type PickRule } from "../model/periods.js";
import { withoutCredentials } from "../model/urls.js";
import { checkOptions } from "../net/fetcher.js";
import { type Mode, parseMode } from "../read/modes.js";
import type { RenderSettings } from "../read/render/renderer.js";
import type { ReadOptions, RenderOptions, ViaOptions } from "./options.js";

/** Share `number` of `count`, from 1. */
export interface Shard {
  number: number;
  count: number;
}

/** A run's options, checked and with their defaults, as plain data. */
export interface Settings {
  archives: [string, ...string[]];
  /** The same as the user named them. Empty if the default was taken. */
  archiveNames: string[];
  /** Undefined when neither edge was given. */
  range: Period | undefined;
  at: Period | undefined;
  within: number;
  per: Per;
  /** Set when the user asked for one capture of each period. */
  sample: { per: By; pick: PickRule } | undefined;
  scope: Scope;
  mode: Mode;
  rate: number | undefined;
  userAgent: string | undefined;
  insecure: boolean | undefined;
  timeout: number | undefined;
  collection: string | undefined;
  offline: boolean | undefined;
  step: string | undefined;
  before: number | undefined;
  scratch: string | undefined;
  /** Undefined unless the user chose it. */
  connections: number | undefined;
  delay: number | undefined;
  threads: number;
  originals: string[];
  shard: Shard | undefined;
  /** Set when pages are read in a browser. */
  render: RenderSettings | undefined;
}

export const listOf = <T>(value: T | readonly T[] | undefined): T[] =>
  value === undefined ? [] : ([value].flat() as T[]);

/** Names given one by one, or with commas between them. */
export function namesIn(given: number | string | readonly (number | string)[] | undefined): string[] {
  const names = listOf(given).flatMap((text) => String(text).split(","));
  return names.map((name) => name.trim()).filter(Boolean);
}

/** `--user-agent` for the option `userAgent`. */
export const flagOf = (option: string): string =>
  `--${option.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`)}`;

export function oneOf<T extends string>(flag: string, value: string, choices: readonly T[]): T {
  const choice = choices.find((name) => name === String(value).toLowerCase());
  if (!choice) throw new UsageError(`${flag} "${value}" is unknown. Choose from ${choices.join(", ")}.`);
  return choice;
}

export function wholeNumber(flag: string, value: number, least = 1, most = Number.MAX_SAFE_INTEGER): number {
  if (Number.isInteger(value) && value >= least && value <= most) return value;
  const bounds = most === Number.MAX_SAFE_INTEGER ? `of ${least} or more` : `from ${least} to ${most}`;
  throw new UsageError(`${flag} must be a whole number ${bounds}, not ${value}.`);
}

export function positive(flag: string, value: number | undefined): number | undefined {
  if (value === undefined || (Number.isFinite(value) && value > 0)) return value;
  throw new UsageError(`${flag} must be a number above 0, not ${value}.`);
}

/** Undefined when no link is to be followed. */
export function viaOf({ via }: ViaOptions): Pattern[] | undefined {
  const hops = patternsOf("--via", via, { ignoreCase: true });
  return hops.length > 0 ? hops : undefined;
}

export function shardOf(text: string): Shard {
  const [number = 0, count = 0] = /^\s*(\d{1,9})\s*\/\s*(\d{1,9})\s*$/.exec(text)?.slice(1).map(Number) ?? [];
  if (number >= 1 && number <= count) return { number, count };
  throw new UsageError(`--shard must read K/N, with K from 1 to N, as in 1/8, and not "${text}".`);
}

/** How many requests may be under way at once. */
export const connectionsOf = ({ connections }: { connections?: number }): number => connections ?? 16;

/** Undefined when pages are read with no browser. */
export function renderOf(options: RenderOptions & { encoding?: string }): RenderSettings | undefined {
  const { render, waitFor, scroll, assets, encoding } = options;
  if (render)
    return { waitFor, scroll: wholeNumber("--scroll", scroll ?? 0, 0, 10_000), assets: assets === true, encoding };
  const stray = waitFor !== undefined ? "--wait-for" : scroll !== undefined && "--scroll";
  if (stray) throw new UsageError(`${stray} is for pages that are read in a browser. Add --render.`);
  return undefined;
}

/** A folder that was the default may be gone by the time of an offline run. */
function addressOfDefault(name: string): string {
  try {
    return archiveAddress(name);
  } catch {
    return name.startsWith("file:") ? name.replace(/\/+$/, "") : addressOfFile(name);
  }
}

/** Offline, the names stand for what they stood for when the collection was filled, whatever this machine makes of them. */
function archivesOf({ archive, collection, offline, step, before }: ReadOptions): Settings["archives"] {
  const named = listOf(archive);
  const usual = process.env.BACKTRAWL_ARCHIVE || "wayback";
  const then =
    offline && collection !== undefined
      ? archivesOfRun(collection, { step, named, before }, addressOfDefault(usual))
      : undefined;
  return (then ?? (named.length > 0 ? named : [usual]).map(archiveAddress)) as Settings["archives"];
}

/** For a job that hands the signed addresses among its archives to its `RemoteFiles`. Any other refuses them. */
export const withArchivesUnsigned = <Options extends ReadOptions>(options: Options): Options => ({
  ...options,
  archive: options.archive && listOf(options.archive).map(unsigned),
});

export function settingsOf(options: ReadOptions & RenderOptions): Settings {
  const { from, to, at, connections, delay } = options;
  checkOptions({ delay });
  const ranged = from !== undefined || to !== undefined;
  if (ranged && at !== undefined) throw new UsageError("Give --at for one date, or --from and --to for a range.");
  if (options.atColumn !== undefined && (ranged || (at ?? options.per) !== undefined)) {
    throw new UsageError("--at-column gives each row its date. Leave out --at, --from, --to and --per.");
  }
  const per = oneOf("--per", options.per ?? "day", PER_CHOICES);
  const pick = oneOf("--pick", options.pick ?? "first", PICK_CHOICES);
  const sample = options.per === undefined || per === "all" ? undefined : { per, pick };
  if (options.pick !== undefined && !sample) {
    throw new UsageError("--pick chooses among a period's captures. Name the period, as with --per year.");
  }
  const mode = parseMode(options.mode ?? "fallback");
  const originals = listOf(options.originals).map(unsigned);
  const missing = originals.find((path) => !existsSync(path) && !isRemoteFile(path));
  if (missing !== undefined)
    throw new UsageError(
      `--originals ${withoutCredentials(missing).replace(/(?<=:\/\/.*)\?.*/s, "")}: there is no such file or folder.`,
    );
  return {
    archives: archivesOf(options),
    archiveNames: listOf(options.archive),
    range: ranged ? parseRange(from, to) : undefined,
    at: at === undefined ? undefined : parsePeriod(at, "--at"),
    within: parseWithin(options.within),
    per,
    sample,
    scope: oneOf("--scope", options.scope ?? "exact", ["exact", "prefix", "host", "domain"]),
    mode,
    rate: positive("--rate", options.rate),
    userAgent: options.userAgent,
    insecure: options.insecure,
    timeout: positive("--timeout", options.timeout),
    collection: options.collection,
    offline: options.offline || undefined,
    step: options.step,
    before: options.before,
    scratch: options.scratch,
    connections: connections === undefined ? undefined : wholeNumber("--connections", connections, 1, 256),
    delay,
    threads: wholeNumber("--threads", options.threads ?? Math.min(availableParallelism(), 8), 1, 256),
    originals,
    shard: options.shard === undefined ? undefined : shardOf(options.shard),
    render: renderOf(options),
  };
}
