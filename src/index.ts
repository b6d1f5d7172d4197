// Jobs lie below the cluster and can't import it, yet their `queue` option takes an address, as the flag does.
import "./cluster/crawl-queue.js";
import { redisQueue } from "./cluster/queue.js";
import { readQueueAddressesWith } from "./run/queue.js";

readQueueAddressesWith(redisQueue);

export { type WorkerOptions, worker } from "./cluster/worker.js";
export { calendarSvg, calendarText } from "./formats/charts/calendar.js";
export { platformsSvg } from "./formats/charts/platforms-svg.js";
export type { EdgeRow } from "./formats/graphs.js";
export { type CalendarOptions, type CalendarRow, calendar } from "./jobs/calendar.js";
export { type CaptureOptions, capture } from "./jobs/capture/capture.js";
export { crawl } from "./jobs/crawl/crawl.js";
export type { CrawlOptions } from "./jobs/crawl/options.js";
export type { CrawlRow } from "./jobs/crawl/site-rows.js";
export type { Stamp } from "./jobs/evidence/audit.js";
export type { CaptureRow } from "./jobs/evidence/file-rows.js";
export { type Download, get, type Origin } from "./jobs/get/get.js";
export type { GetOptions } from "./jobs/get/plan.js";
export { type GraphOptions, graph } from "./jobs/graph/graph.js";
export { type HarvestRow, type HarvestsOptions, harvests } from "./jobs/harvests.js";
export { type IndexRow, index } from "./jobs/index-folder.js";
export { type LinkRow, type LinksOptions, links } from "./jobs/links/links.js";
export { type MementoRow, type MementosOptions, mementos } from "./jobs/mementos.js";
export { type PlatformRow, type PlatformsOptions, platforms } from "./jobs/platforms/platforms.js";
export { type PublishOptions, publish } from "./jobs/publish.js";
export { type SaveOptions, type SaveRow, save } from "./jobs/save/save.js";
export type { Fields } from "./jobs/scrape/plan.js";
export { type ScrapeOptions, type ScrapeRow, scrape } from "./jobs/scrape/scrape.js";
export { type Seal, type SealOptions, seal } from "./jobs/seal.js";
export { type Verification, type VerifyOptions, verify } from "./jobs/verify/verify.js";
export type { WaybackOptions } from "./jobs/wayback-fetch/choices.js";
export type { HistoryOptions } from "./jobs/wayback-fetch/history.js";
export type { WaybackInit } from "./jobs/wayback-fetch/request.js";
export type { WaybackResponse } from "./jobs/wayback-fetch/response.js";
export {
  createWaybackFetch,
  type WaybackFetch,
  type WaybackFetchOptions,
  waybackFetch,
} from "./jobs/wayback-fetch/wayback-fetch.js";
export {
  ArchiveDownError,
  BacktrawlError,
  BlockedError,
  DamagedFileError,
  FailedInputsError,
  type Failure,
  LimitError,
  NotArchivedError,
  RateLimitedError,
  RefusedError,
  SelectorsStoppedError,
  StatusError,
  StorageError,
  UnavailableError,
  UsageError,
} from "./model/errors.js";
export { VERSION } from "./model/settings.js";
export type { Mode } from "./read/modes.js";
export type { Input, Inputs } from "./run/inputs/inputs.js";
export type { OutputOptions, ReadOptions } from "./run/options.js";
export type { Progress } from "./run/progress.js";
export type { Rows } from "./run/rows.js";
export type { ViewOptions, ViewServer } from "./view/server.js";
export { view } from "./view/view.js";
