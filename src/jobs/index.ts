// The list of jobs. A line here gives a job its library export, its command and its place on the workers.
// biome-ignore-all assist/source/organizeImports: `backtrawl --help` shows the jobs in this order.
export * from "./mementos/index.js";
export * from "./calendar/index.js";
export * from "./links/index.js";
export * from "./scrape/index.js";
export * from "./search/index.js";
export * from "./harvests/index.js";
export * from "./graph/index.js";
export * from "./platforms/index.js";
export * from "./crawl/index.js";
export * from "./login/index.js";
export * from "./get/index.js";
export * from "./download/index.js";
export * from "./index-folder/index.js";
export * from "./check/index.js";
export * from "./save/index.js";
export * from "./capture/index.js";
export * from "./seal/index.js";
export * from "./verify/index.js";
export * from "./rerun/index.js";
export * from "./publish/index.js";
export * from "./sample/index.js";
