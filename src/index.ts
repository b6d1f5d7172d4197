export { type WorkerOptions, worker } from "./cluster/worker.js";
export { calendarSvg, calendarText } from "./formats/charts/calendar.js";
export { frequenciesSvg } from "./formats/charts/frequencies-svg.js";
export { platformsSvg } from "./formats/charts/platforms-svg.js";
export * from "./jobs/index.js";
export type { HistoryOptions } from "./jobs/wayback-fetch/history.js";
export type { WaybackOptions } from "./jobs/wayback-fetch/options.js";
export type { WaybackInit } from "./jobs/wayback-fetch/platform-fetch.js";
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
  FlawedPageError,
  LimitError,
  LoggedOutError,
  LoginNeededError,
  NotArchivedError,
  NotKeptError,
  RateLimitedError,
  RefusedError,
  RemoteFileError,
  SelectorsStoppedError,
  StatusError,
  StorageError,
  UnavailableError,
  UnfinishedInputError,
  UsageError,
} from "./model/errors.js";
export type { Flaw } from "./model/flaws.js";
export { VERSION } from "./model/settings.js";
export type { Mode } from "./read/modes.js";
export type { Input, Inputs } from "./run/inputs/inputs.js";
export type { OutputOptions, ReadOptions } from "./run/options.js";
export type { Progress } from "./run/progress.js";
export type { Rows } from "./run/rows.js";
export type { ViewOptions, ViewServer } from "./view/server.js";
export { view } from "./view/view.js";
