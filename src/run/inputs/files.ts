import { statSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { filesUnder, shouldBeArchive } from "../../collection/files.js";
import { unfinishedWarcs, wholeVolumesOf } from "../../collection/layout.js";
import { UsageError } from "../../model/errors.js";
import { costsOneInput } from "../../model/failures.js";
import type { ParsedInput } from "../unit.js";
import { type ParseOptions, unusable } from "./parse-input.js";

const NO_ARCHIVE = "is no WARC, ARC or WACZ file, plain or gzipped.";

export interface FileHooks {
  /** Told of a file in a folder that is no archive. */
  onStray(): void;
}

/** Undefined for a file that is no archive. */
async function volumesIn(path: string, name: string): Promise<ParsedInput[] | undefined> {
  try {
    return (await wholeVolumesOf(path))?.map((volume) => ({ kind: "file", volume, name }));
  } catch (error) {
    if (costsOneInput(error)) return [unusable(name, error)];
    if (!(error instanceof Error && "syscall" in error)) throw error;
    return [unusable(name, `It can't be read (${error.message}).`)];
  }
}

/** The archives in a file or under a folder. */
export async function* inputsAt(
  path: string,
  { settings, want }: ParseOptions,
  { onStray }: FileHooks,
  name = path,
): AsyncGenerator<ParsedInput> {
  if (settings.at) {
    throw new UsageError(`--at picks a capture of a URL. Give URLs and --archive ${name}, or use --from and --to.`);
  }
  if (want === "listings") {
    yield { kind: "listing", url: "", scope: "prefix", range: settings.range, archives: [pathToFileURL(path).href] };
    return;
  }
  if (!statSync(path).isDirectory()) {
    yield* (await volumesIn(path, name)) ?? [unusable(name, `It ${NO_ARCHIVE}`)];
    return;
  }
  if (unfinishedWarcs(path).length > 0) await (await import("../../collection/open-catalog.js")).repairCollection(path);
  let found = false;
  for (const file of await filesUnder(path, { listClosed: true })) {
    const lost = shouldBeArchive(file) ? [unusable(file, `Despite its name, it ${NO_ARCHIVE}`)] : undefined;
    const sources = (await volumesIn(file, file)) ?? lost;
    found ||= Boolean(sources);
    if (sources) yield* sources;
    else onStray();
  }
  if (!found) yield unusable(name, "The folder holds no WARC, ARC or WACZ file.");
}
