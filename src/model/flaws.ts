import { FlawedPageError } from "./errors.js";

/** Why a page that could be read must not pass for whole. It is plain data. */
export interface Flaw {
  /**
   * `cut`: its end is missing. `altered`: it fails its record's digest. `undecodable`: a value holds bytes that are no
   * text. `shell`: only a script would fill it. `stand-in`: it is an archived copy, and the site was only failing.
   * `partial`: a part of a PDF is damaged, or is an image. `incomplete`: it was drawn without a script or data, or
   * before it was done.
   */
  kind: "cut" | "altered" | "undecodable" | "shell" | "stand-in" | "partial" | "incomplete";
  /** Whole sentences that name the cause and the remedy. */
  message: string;
  /** Whether asking again may mend it. */
  isTransient?: boolean;
}

/** Adds a flaw, unless the list has one of its kind. */
export function noteFlaw(flaws: Flaw[], flaw: Flaw): void {
  if (!flaws.some(({ kind }) => kind === flaw.kind)) flaws.push(flaw);
}

/** The flaws of the bytes themselves. */
export const flawsOfBody = (flaws: readonly Flaw[] = []): Flaw[] =>
  flaws.filter(({ kind }) => kind === "cut" || kind === "altered");

/** Whether asking again may give a page without these flaws. */
export const mayMend = (flaws: readonly Flaw[] = []): boolean =>
  flaws.some(({ kind, isTransient }) => isTransient || kind === "stand-in");

/** The error that names a page's own flaws and the one that a job found in it. Undefined for a sound page. */
export function flawError(flaws: readonly Flaw[] = [], found?: Flaw): FlawedPageError | undefined {
  if (flaws.length === 0 && !found) return undefined;
  const all = found ? [...flaws, found] : flaws;
  const kinds = all.map(({ kind }) => kind);
  return new FlawedPageError(all.map(({ message }) => message).join(" "), kinds, mayMend(all));
}
