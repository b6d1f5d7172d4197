export { type Download, get, type Origin } from "../jobs/get/get.js";
export type { GetOptions } from "../jobs/get/plan.js";
export type { WaybackOptions } from "../jobs/wayback-fetch/choices.js";
export type { HistoryOptions } from "../jobs/wayback-fetch/history.js";
export type { WaybackInit } from "../jobs/wayback-fetch/request.js";
export type { WaybackResponse } from "../jobs/wayback-fetch/response.js";
export {
  createWaybackFetch,
  type WaybackFetch,
  type WaybackFetchOptions,
  waybackFetch,
} from "../jobs/wayback-fetch/wayback-fetch.js";
