/** A file's name without the ending of a compression that is read: gzip or zstd. */
export const unpackedName = (name: string): string => name.replace(/\.(gz|zstd?)$/i, "");
