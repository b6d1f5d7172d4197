import { lowerCase } from "./tree.js";

/** Stands for the colon, which XML keeps for namespaces. Capitals are free for such uses, as names have none. */
export const COLON = "C";

/** A name that XML accepts, and reads no namespace into, for any name that HTML accepts. No two share one. */
export function xmlName(name: string): string {
  if (/^[a-z][a-z\d_-]*$/.test(name)) return name === "xmlns" ? "Xxmlns" : name;
  return lowerCase(name).replace(/^[^a-z_]|[^a-z\d_.-]/g, (unit) => (unit === ":" ? COLON : `U${unit.charCodeAt(0)}U`));
}
