import { randomUUID } from "node:crypto";
import { accessSync, constants, mkdirSync, readdirSync, realpathSync, rmSync } from "node:fs";
import { join } from "node:path";
import { STATE_FOLDER } from "../../collection/files.js";
import { codeOf } from "../../model/errors.js";
import { storing } from "../../storage/errors.js";
import { tryLock } from "../../storage/lock.js";

/** Where one coordinator at a time keeps its jobs. */
interface RunFolder {
  path: string;
  /** The ids of the jobs in it. */
  jobs(): string[];
  /** A path in it that was never used, for a file that is of no use to a later coordinator. */
  privateName(): string;
  /** Removes all such files. */
  clearPrivate(): void;
  /** Removes it, which calls off the jobs that workers have begun. */
  clear(): void;
  release(): void;
}

/** What can't be removed now, as on a network disk while a worker has it open, goes with the next run. */
function remove(path: string, tries = 5): void {
  try {
    rmSync(path, { recursive: true, force: true });
  } catch (error) {
    if (!["ENOTEMPTY", "EBUSY"].includes(codeOf(error) ?? "")) throw error;
    // A worker has begun a result meanwhile.
    if (tries > 1) remove(path, tries - 1);
  }
}

async function claimed(parent: string, name: string): Promise<RunFolder | undefined> {
  const path = join(parent, name);
  const release = await tryLock(`${path}.lock`);
  if (!release) return undefined;
  storing(path, () => mkdirSync(path, { recursive: true }));
  return {
    path,
    jobs: () => readdirSync(path).flatMap((file) => (file.endsWith(".job") ? [file.slice(0, -4)] : [])),
    privateName: () => join(path, `${randomUUID()}.private`),
    clearPrivate() {
      for (const file of readdirSync(path)) if (file.endsWith(".private")) remove(join(path, file));
    },
    clear: () => remove(path),
    release,
  };
}

/**
 * The first numbered folder that no live coordinator holds. So a resumed run gets the killed one's folder, and its
 * jobs the same ids. `abandoned` are those that other killed runs left.
 */
export async function claimFolder(shared: string): Promise<{ own: RunFolder; abandoned: RunFolder[] }> {
  const parent = storing(shared, () => {
    const path = join(shared, STATE_FOLDER, "queue");
    mkdirSync(path, { recursive: true });
    accessSync(path, constants.W_OK);
    return realpathSync.native(path);
  });
  let own: RunFolder | undefined;
  for (let number = 1; !own; number++) own = await claimed(parent, String(number));
  const names = readdirSync(parent).filter((name) => /^\d+$/.test(name));
  const others = await Promise.all(names.map((name) => claimed(parent, name)));
  return { own, abandoned: others.filter((folder) => folder !== undefined) };
}
