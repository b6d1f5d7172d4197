import { picturePage } from "../formats/markup.js";
import { destinationOf, writeWhole } from "../run/output/destination.js";
import type { OutputFlags } from "./flags.js";
import type { Shell } from "./perform.js";

/** `svg` or `html`, if the flags ask for a picture. */
export function pictureFormat({ output, format }: OutputFlags): string | undefined {
  return /(?:^|\.)(svg|html?)$/i.exec(format ?? output ?? "")?.[1]?.toLowerCase();
}

/** Refuses an existing file before `draw` does any work. */
export async function writePicture(
  flags: OutputFlags,
  { output }: Shell,
  title: string,
  draw: () => Promise<string>,
): Promise<void> {
  const destination = destinationOf(output, { force: flags.force, whole: true });
  const svg = await draw();
  await writeWhole(destination, [pictureFormat(flags) === "svg" ? svg : picturePage(title, svg)]);
}
