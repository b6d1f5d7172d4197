// AssemblyScript: all that `scanner.ts` can call.
export { declarationEnd } from "./ends";
export { openPage } from "./page";
export { openBase, resolve } from "./shortcut";
export { contentEnd, listAttributes, next, nextSought, nextToken, seek } from "./tokens";
