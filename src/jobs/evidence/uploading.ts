import { createHash } from "node:crypto";
import { realpathSync } from "node:fs";
import { join } from "node:path";
import { stateFolder } from "../../collection/layout.js";
import type { DownloadEntry, ManifestEntry } from "../../formats/manifest.js";
import { ArchiveDownError, BacktrawlError, RefusedError } from "../../model/errors.js";
import { costsOneInput } from "../../model/failures.js";
import { cacheFolder } from "../../model/settings.js";
import { TurnedAwayError } from "../../services/archive-org/account.js";
import { CrawlerRefusedError } from "../../services/save-page-now/answers.js";
import { isWritable } from "../../storage/errors.js";
import { digestOf, locate, type Watch } from "./contents.js";
import { publicNotices } from "./disclosure.js";
import type { Outcome, Receipt } from "./file-rows.js";
import { openNotes } from "./notes.js";
import { entriesOf, type Proof } from "./proofs.js";
import type { Targets } from "./targets.js";

interface Uploaded {
  /** By file. */
  outcomes: Map<string, Outcome>;
  /** Whether something failed that another try may mend. */
  incomplete: boolean;
}

/** One service's share of the work. `name` tells it from any other in the notes. */
interface Errand<File extends ManifestEntry> {
  name: string;
  files: File[];
  send(entry: File): Promise<Receipt>;
}

/** A folder on a read-only disk can be published too. */
function notesPath(folder: string): string {
  if (isWritable(folder)) return join(stateFolder(folder), "sent.jsonl");
  return join(cacheFolder(), "sent", `${createHash("sha256").update(realpathSync(folder)).digest("hex")}.jsonl`);
}

/**
 * Sends the sealed files to the item, and `downloads` to the other services, but nothing that an earlier run sent.
 * Each failure is reported.
 */
export async function upload(
  folder: string,
  proof: Proof,
  downloads: DownloadEntry[],
  targets: Targets,
  watch: Watch,
): Promise<Uploaded> {
  const { item, rmorie, wayback } = targets;
  const result: Uploaded = { outcomes: new Map(), incomplete: false };
  if (!item && !rmorie && !wayback) return result;
  const notes = openNotes<{ key: string; receipt: Receipt }>(notesPath(folder));
  const sent = new Map(notes.earlier.map(({ key, receipt }) => [key, receipt]));
  const { files } = proof.manifest;
  // The manifest goes last, so that the one that it replaces is in the item's proofs/ by then.
  const mirrored = [...files.filter(({ incidental }) => !incidental), ...entriesOf(proof)];
  const stray = files.filter(({ incidental }) => incidental).length;
  for (const notice of publicNotices(targets, mirrored, downloads)) targets.onPublic?.(notice);
  if (item && stray > 0) {
    watch.onNotice?.(
      `Files that merely lay in ${folder} (${stray}) stay here. To send them too, run publish with --all.`,
    );
  }

  /** Nothing is sent under a digest that isn't its own. */
  async function checked({ file, sha256 }: ManifestEntry): Promise<{ path: string; md5: string }> {
    const md5 = createHash("md5");
    const found = await digestOf(folder, file, { signal: watch.signal }, md5);
    if (found.sha256 !== sha256) throw new BacktrawlError(`${file} has changed since it was sealed. Restore it.`);
    return { path: locate(folder, file).path, md5: md5.digest("hex") };
  }

  async function run<File extends ManifestEntry>({ name, files, send }: Errand<File>, atOnce: boolean): Promise<void> {
    let ended: BacktrawlError | undefined;
    async function sendOne(entry: File): Promise<void> {
      const key = JSON.stringify([name, entry.file, entry.sha256]);
      const outcome = result.outcomes.get(entry.file) ?? {};
      result.outcomes.set(entry.file, outcome);
      try {
        if (!sent.has(key) && ended) throw ended;
        const receipt = sent.get(key) ?? (await send(entry));
        if (!sent.has(key)) notes.add({ key, receipt });
        Object.assign(outcome, receipt);
      } catch (error) {
        if (!costsOneInput(error)) throw error;
        outcome.errors = [...(outcome.errors ?? []), error.message];
        result.incomplete ||= !(error instanceof CrawlerRefusedError || error instanceof RefusedError);
        const input = entry.url ?? join(folder, entry.file);
        if (entry.url || error !== ended) watch.report.fail({ input, error }, Boolean(entry.url));
        if (error instanceof TurnedAwayError || error instanceof ArchiveDownError) ended = error;
      }
    }
    if (atOnce) await Promise.all(files.map(sendOne));
    else for (const entry of files) await sendOne(entry);
  }

  if (item) {
    const itemBytes = mirrored.reduce((sum, { bytes }) => sum + bytes, 0);
    const send = async (entry: ManifestEntry): Promise<Receipt> => {
      await item.put({ name: entry.file, bytes: entry.bytes, ...(await checked(entry)) }, itemBytes);
      return { mirror: item.mirror(entry.file) };
    };
    await run({ name: `${item.endpoint}/${item.id}`, files: mirrored, send }, false);
  }
  if (rmorie) {
    const send = async (entry: DownloadEntry): Promise<Receipt> =>
      rmorie.deposit({ ...entry, ...(await checked(entry)) });
    await run({ name: `${rmorie.endpoint} ${rmorie.visibility}`, files: downloads, send }, false);
  }
  if (wayback) {
    const send = async ({ url }: DownloadEntry): Promise<Receipt> => ({ wayback: (await wayback.save(url)).memento });
    await run({ name: wayback.address, files: downloads, send }, true);
  }
  return result;
}
