import { withoutCredentials } from "../model/urls.js";

/** What stands before the timestamp in the addresses of the Wayback Machine's mementos. */
export const WAYBACK = "https://web.archive.org/web";

/** The same for Common Crawl, whose index lies there too. */
export const commonCrawlAddress = (): string =>
  withoutCredentials(process.env.BACKTRAWL_COMMONCRAWL_INDEX || "https://index.commoncrawl.org").replace(/\/+$/, "");
