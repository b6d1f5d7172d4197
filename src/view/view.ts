import type { view as serve } from "./server.js";

/** Serves the app for looking at collections, folders and archive files, to this machine only. */
export const view: typeof serve = async (inputs, options) => (await import("./server.js")).view(inputs, options);
