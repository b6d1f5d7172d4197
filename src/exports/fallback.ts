export { type Download, get, type Origin } from "../jobs/get/get.js";
export type { GetOptions } from "../jobs/get/plan.js";
