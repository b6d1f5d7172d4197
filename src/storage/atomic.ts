// A file is written under a hidden name, and gets its own only once it is whole.
import { randomInt } from "node:crypto";
import { closeSync, fsyncSync, mkdirSync, openSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { storing } from "./errors.js";

type Chunk = Uint8Array | string;

interface DraftOptions {
  /** Where the draft lies meanwhile, on the same disk. Default: beside the file. */
  folder?: string;
  /** Waits until the bytes are on the disk, so that a power cut can't leave the name on an empty file. */
  flush?: boolean;
  /** Its permissions, from its first byte on. */
  mode?: number;
}

/** A file that is being written. */
interface Draft {
  write(chunk: Chunk): void;
  /** Gives it its name, in place of any file that has it. */
  commit(): void;
  /** Removes it, unless it was committed. Call it in any case. */
  close(): void;
}

/** A file's name has at most 255 bytes, of which a draft needs 23 for its own marks. */
const shortened = (name: string): string => (Buffer.byteLength(name) > 232 ? [...name].slice(0, 58).join("") : name);

/** The name of the file that a draft was to become (of a very long name, the start), if this is a draft's name. */
export const draftTarget = (name: string): string | undefined => /^\.(.+)\.\d+\.partial$/.exec(name)?.[1];

export function openDraft(path: string, { folder = dirname(path), flush = false, mode }: DraftOptions = {}): Draft {
  const draft = join(folder, `.${shortened(basename(path))}.${randomInt(2 ** 40)}.partial`);
  const file = storing(path, () => openSync(draft, "wx", mode));
  let isOpen = true;
  function closeFile(): void {
    if (!isOpen) return;
    isOpen = false;
    closeSync(file);
  }
  return {
    write: (chunk) => storing(path, () => writeFileSync(file, chunk)),
    commit: () =>
      storing(path, () => {
        if (flush) fsyncSync(file);
        closeFile();
        renameSync(draft, path);
      }),
    close() {
      closeFile();
      rmSync(draft, { force: true });
    },
  };
}

/** Writes all of the chunks or none, and makes the file's folder if need be. */
export async function writeAtomically(
  path: string,
  chunks: AsyncIterable<Chunk> | Iterable<Chunk>,
  options?: DraftOptions,
): Promise<void> {
  storing(path, () => mkdirSync(dirname(path), { recursive: true }));
  const draft = openDraft(path, options);
  try {
    for await (const chunk of chunks) draft.write(chunk);
    draft.commit();
  } finally {
    draft.close();
  }
}

/** The same for content that is at hand, in a folder that exists. */
export function writeAtomicallySync(path: string, content: Chunk, options?: DraftOptions): void {
  const draft = openDraft(path, options);
  try {
    draft.write(content);
    draft.commit();
  } finally {
    draft.close();
  }
}

/** Removes the drafts of these files that killed processes left. The caller must be their only writer. */
export function removeDrafts(folder: string, names: readonly string[]): void {
  const targets = names.map(shortened);
  for (const name of readdirSync(folder)) if (targets.includes(draftTarget(name) ?? "")) rmSync(join(folder, name));
}
