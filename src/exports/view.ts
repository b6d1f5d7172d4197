import type { view as serve } from "../view/server.js";

export type { ViewOptions, ViewServer } from "../view/server.js";

/** Serves the app for looking at collections, folders and archive files, to this machine only. */
export const view: typeof serve = async (inputs, options) => (await import("../view/server.js")).view(inputs, options);
