/** All that a worker can be asked to do. Each module exports what `Kind` describes. */
export const KINDS = {
  originals: () => import("./originals.js"),
  units: () => import("./units.js"),
};
