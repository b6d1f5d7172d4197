import { accessSync, constants, existsSync, mkdirSync } from "node:fs";
import type { Writable } from "node:stream";
import { markPrivate, unmarkPrivate } from "../../collection/private-marks.js";
import type { Encoding, TableCodec } from "../../formats/tables/codec.js";
import { openCodec } from "../../formats/tables/encoding.js";
import { UsageError } from "../../model/errors.js";
import { storing } from "../../storage/errors.js";
import { tryLock } from "../../storage/lock.js";
import { finished } from "../finish.js";
import { headersIn } from "../headers.js";
import type { OutputOptions } from "../options.js";
import type { Resuming, Session } from "../session.js";
import { layout, writeParts } from "./blocks.js";
import { discardCopy, settleSwap } from "./copy.js";
import { destinationOf, refuseInputAsOutput, send } from "./destination.js";
import { failedListOf, writeFailedList } from "./failed-list.js";
import { filesOf, JOURNAL_FORMAT, journalHeader, type Output } from "./journal.js";
import { placingSink } from "./placing.js";
import { takeBytes } from "./stored-blocks.js";
import { startFile } from "./table-file.js";
import { formatOf } from "./write-table.js";

async function toStream(session: Session, stream: Writable, encoding: Encoding, codec: TableCodec): Promise<void> {
  const head = codec.head();
  const blocks = layout(codec, head.length);
  // A header alone passes for a whole table in a pipe, so a run that fails before its first row prints nothing.
  let isBegun = false;
  async function begin(): Promise<void> {
    if (!isBegun) await send(stream, head);
    isBegun = true;
  }
  try {
    await writeParts(finished(session.parts(session.remaining(), { encoding }), session), codec, {
      async write({ block }) {
        const bytes = takeBytes(block);
        blocks.add(block, bytes.length);
        if (bytes.length === 0) return;
        await begin();
        await send(stream, bytes);
      },
    });
    if (!session.report.hasFailures()) await begin();
  } finally {
    if (isBegun && !stream.errored) await send(stream, blocks.foot());
  }
}

/**
 * Whether the output was begun before any page had headers, and one has them now. It then lacks their columns and holds
 * none of their cells, so it is started again, once it has passed the checks for resuming.
 */
async function lacksHeaders({ paths, header }: Output, { fixed, columnsWithoutHeaders }: Session): Promise<boolean> {
  if (!headersIn(fixed) || headersIn(await begunWith(paths.output))) return false;
  const encoding = { ...header.encoding, columns: columnsWithoutHeaders };
  const asItBegan = { ...header, encoding, fixed: { ...fixed, headers: [] } };
  const { EarlierOutput } = await import("./earlier.js");
  return EarlierOutput.read({ paths, header: asItBegan, codec: await openCodec(encoding) }, async () => true);
}

async function toFile(
  session: Session,
  path: string,
  encoding: Encoding,
  codec: TableCodec,
  resuming: boolean,
): Promise<void> {
  for (const own of [path, failedListOf(path)]) refuseInputAsOutput(own, session.inputPaths);
  destinationOf(failedListOf(path), { force: true });
  const { folder, journal, lock } = filesOf(path);
  const paths = { output: path, journal };
  const header = { format: JOURNAL_FORMAT, encoding, fixed: session.fixed };
  storing(path, () => {
    mkdirSync(folder, { recursive: true });
    accessSync(folder, constants.W_OK);
  });
  const release = await tryLock(lock);
  if (!release) throw new UsageError(`Another run is writing ${path}. Wait for it, or choose another output.`);
  try {
    const output = { paths, header, codec };
    settleSwap(paths);
    const resumed = resuming && existsSync(path) && !(await lacksHeaders(output, session));
    if (!resumed) discardCopy(output);
    // A resumed run may mend private rows into a copy of the output.
    if (resumed) session.report.whenPrivate(() => markPrivate(path));
    const { file, units } = resumed
      ? await (await import("./resume.js")).resume(session, output)
      : { file: startFile(paths, header, codec), units: session.remaining() };
    if (!resumed) {
      unmarkPrivate(path);
      session.report.whenPrivate(() => markPrivate(path));
    }
    const { queue, onNotice } = session;
    const placing = queue && placingSink(file, { job: String(session.fixed.job), output: path, queue, onNotice });
    let isFinished = false;
    try {
      await writeParts(finished(session.parts(units, { encoding, resumed }), session), codec, placing ?? file);
      await placing?.end();
      isFinished = true;
    } finally {
      await placing?.close();
      file.close(isFinished);
      await writeFailedList(paths, session.carried);
    }
  } finally {
    release();
  }
}

/** The fixed options of the run that began this output. A journal that can't be read is named once it is resumed. */
export async function begunWith(path: string): Promise<Session["fixed"] | undefined> {
  return existsSync(path) ? (await journalHeader(filesOf(path).journal))?.fixed : undefined;
}

/** Runs a job into a stream, or into a file that can be read and resumed however the run ends. */
export async function writeRun(
  open: (resuming?: Resuming) => Promise<Session>,
  output: string | Writable,
  options: OutputOptions,
): Promise<void> {
  const format = formatOf(output, options);
  const destination = destinationOf(output, options);
  const session = await open(
    options.resume && typeof destination === "string" ? { begun: await begunWith(destination) } : undefined,
  );
  try {
    const encoding = { ...format, columns: session.columns };
    const codec = await openCodec(encoding);
    if (typeof destination === "string") await toFile(session, destination, encoding, codec, options.resume ?? false);
    else await toStream(session, destination, encoding, codec);
  } finally {
    await session.close();
  }
  session.report.finish();
}
