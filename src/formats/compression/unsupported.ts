/** How the files of each compression that is not read begin, with a character for each byte. */
const SIGNATURES: [signature: string, name: string][] = [
  ["\x04\x22\x4d\x18", "lz4"],
  ["\x02\x21\x4c\x18", "lz4"],
  ["\xfd7zXZ", "xz"],
  ["\x5d\0\0", "lzma"],
  ["LZIP\x01", "lzip"],
  ["\x89LZO", "lzop"],
  ["\xff\x06\0\0s", "snappy"],
  ["\x1f\x9d", "compress"],
  ["7z\xbc\xaf\x27", "7-Zip"],
  ["Rar!\x1a", "RAR"],
  ...[..."123456789"].map((level): [string, string] => [`BZh${level}1`, "bzip2"]),
];

/** The compression of a file that opens with these five or more bytes, if it is one that backtrawl can't undo. */
export const unsupportedCompression = (opening: string): string | undefined =>
  SIGNATURES.find(([signature]) => opening.startsWith(signature))?.[1];

/** What to say after the name of such a file. */
export const compressionProblem = (compression: string): string =>
  `is compressed with ${compression}, which backtrawl can't read. Unpack it first, or compress it with gzip or zstd instead`;
