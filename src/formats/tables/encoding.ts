import { UsageError } from "../../model/errors.js";
import type { Codec, Encoding, TableFormat } from "./codec.js";
import { textCodec } from "./text-codec.js";

const FORMATS = new Map<string, TableFormat>([
  ["csv", "csv"],
  ["tsv", "tsv"],
  ["jsonl", "jsonl"],
  ["ndjson", "jsonl"],
  ["parquet", "parquet"],
]);

/** The format to write: `format` if given, else that of the extension. With no path, it is CSV. */
export function tableFormatOf(path: string | undefined, format?: string): { format: TableFormat; gzip: boolean } {
  const file = path === "-" ? undefined : path;
  const name = (format === undefined ? (file ?? ".csv") : `.${format}`).toLowerCase();
  const found = FORMATS.get(/\.([a-z]+)$/.exec(name.replace(/\.gz$/, ""))?.[1] ?? "");
  if (!found) {
    throw new UsageError(
      format === undefined
        ? `The name ${file} doesn't tell a table format. End it in .csv, .tsv, .jsonl (each with .gz if you like) ` +
            "or .parquet, or pass --format."
        : `"${format}" is not a table format. Choose csv, tsv, jsonl or parquet.`,
    );
  }
  const gzip = name.endsWith(".gz") || /\.gz$/i.test(file ?? "");
  if (gzip && found === "parquet") throw new UsageError("Parquet is compressed already. Leave out .gz.");
  return { format: found, gzip };
}

export async function openCodec(encoding: Encoding): Promise<Codec> {
  if (encoding.format !== "parquet") return textCodec(encoding);
  const { parquetCodec } = await import("./parquet-codec.js");
  return parquetCodec(encoding.columns);
}
