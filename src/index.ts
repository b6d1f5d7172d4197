export * from "./exports/cluster.js";
export * from "./exports/crawl.js";
export * from "./exports/evidence.js";
export * from "./exports/fallback.js";
export * from "./exports/study.js";
export * from "./exports/view.js";
export { calendarSvg } from "./formats/charts/calendar-svg.js";
export { calendarText } from "./formats/charts/calendar-text.js";
export { type CalendarOptions, type CalendarRow, calendar } from "./jobs/calendar.js";
export { type IndexRow, index } from "./jobs/index-folder.js";
export { type LinkRow, type LinksOptions, links } from "./jobs/links/links.js";
export { type MementoRow, type MementosOptions, mementos } from "./jobs/mementos.js";
export type { Fields } from "./jobs/scrape/plan.js";
export { type ScrapeOptions, type ScrapeRow, scrape } from "./jobs/scrape/scrape.js";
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
export type { Mode } from "./net/fallback.js";
export type { Input, Inputs } from "./run/inputs/inputs.js";
export type { OutputOptions, ReadOptions } from "./run/options.js";
export type { Progress } from "./run/progress.js";
export type { Rows } from "./run/rows.js";
