/** All that a worker can be asked to do. Each module exports what `Kind` describes. */
export const KINDS = {
  crawl: () => import("./crawl.js"),
  originals: () => import("./originals.js"),
  units: () => import("./units.js"),
};
