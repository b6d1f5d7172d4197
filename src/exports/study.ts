export { platformsSvg } from "../formats/charts/platforms-svg.js";
export type { EdgeRow } from "../formats/graphs/graph.js";
export { type GraphOptions, graph } from "../jobs/graph/graph.js";
export { type HarvestRow, type HarvestsOptions, harvests } from "../jobs/harvests.js";
export { type PlatformRow, type PlatformsOptions, platforms } from "../jobs/platforms/platforms.js";
