import { size } from "../../formats/size.js";
import type { Seal } from "../seal/seal.js";
import type { Verification } from "../verify/verify.js";
import type { Stamp } from "./audit.js";

function stampLine({ file, authority, time, trusted, root }: Stamp): string {
  return trusted
    ? `${file}: stamped at ${time} by ${authority}, trusted through ${root}.`
    : `${file}: claims ${time} and ${authority}, which is NOT trusted.`;
}

/** File names and certificates choose some of the words, and must neither steer the terminal nor forge a line. */
const textOf = (lines: string[]): string => lines.map((line) => `${line.replace(/\p{Cc}/gu, "\uFFFD")}\n`).join("");

const filesText = (files: number, bytes: number): string => `${files} file${files === 1 ? "" : "s"} (${size(bytes)})`;

export function sealText(folder: string, { files, bytes, stamps }: Seal): string {
  const heading = `${folder} is sealed${stamps.length > 0 ? "" : ", with no timestamp"}: ${filesText(files, bytes)}.`;
  return textOf([heading, ...stamps.map((stamp) => `  ${stampLine(stamp)}`)]);
}

export function verificationText(folder: string, found: Verification, digestsOnly = false): string {
  const { ok, files, bytes, problems, notes, stamps } = found;
  const holds = `${filesText(files, bytes)}, each as it was sealed`;
  const verdict = !ok
    ? `${folder} does NOT verify: ${problems.length} problem${problems.length === 1 ? "" : "s"}.`
    : digestsOnly
      ? `${folder} matches its manifest: ${holds}. The digests alone prove no date.`
      : `${folder} verifies: ${holds}.`;
  return textOf([verdict, ...[...problems, ...stamps.map(stampLine), ...notes].map((line) => `  ${line}`)]);
}
