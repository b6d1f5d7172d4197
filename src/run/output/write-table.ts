import type { Writable } from "node:stream";
import type { Encoding, TableCodec } from "../../formats/tables/codec.js";
import { openCodec, tableFormatOf } from "../../formats/tables/encoding.js";
import type { Batch, Column } from "../../model/rows.js";
import type { OutputOptions } from "../options.js";
import type { Report } from "../progress.js";
import { blockBuilder, layout, type PlacedBlock } from "./blocks.js";
import { destinationOf, isDevice, writeWhole } from "./destination.js";
import { sizeOf, takeBytes } from "./stored-blocks.js";

export function formatOf(
  output: string | Writable,
  { format, exact = false }: OutputOptions,
): Omit<Encoding, "columns"> {
  return {
    ...tableFormatOf(typeof output === "string" && !isDevice(output) ? output : undefined, format),
    exact,
  };
}

async function* tableBytes(
  codec: TableCodec,
  batches: AsyncIterable<Batch> | Iterable<Batch>,
): AsyncGenerator<Uint8Array> {
  const head = codec.head();
  const blocks = layout(codec, head.length);
  const { add, flush } = blockBuilder(codec);
  const bytesOf = ({ block }: PlacedBlock): Uint8Array => {
    blocks.add(block, sizeOf(block));
    return takeBytes(block);
  };
  // The head waits for the first rows, so that a job that is refused prints nothing.
  const unsent = [head];
  for await (const batch of batches) {
    const pieces = add({ batches: [batch], failures: [], stats: {}, position: { source: 0 } });
    yield* [...unsent.splice(0), ...pieces.map(bytesOf)];
  }
  yield* [...unsent, ...flush().map(bytesOf), blocks.foot()];
}

/** Writes a table that is made in one go. */
export async function writeTable(
  columns: Column[],
  batches: AsyncIterable<Batch> | Iterable<Batch>,
  output: string | Writable,
  options: OutputOptions = {},
  report?: Pick<Report, "isPrivate">,
): Promise<void> {
  const codec = await openCodec({ ...formatOf(output, options), columns });
  await writeWhole(destinationOf(output, { force: options.force, whole: true }), tableBytes(codec, batches), report);
}
