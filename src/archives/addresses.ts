import { withoutCredentials } from "../model/urls.js";

/** What stands before the timestamp in the addresses of the Wayback Machine's mementos. */
export const WAYBACK = "https://web.archive.org/web";

/** The same for Common Crawl, whose index lies there too. */
export const commonCrawlAddress = (): string =>
  withoutCredentials(process.env.BACKTRAWL_COMMONCRAWL_INDEX || "https://index.commoncrawl.org").replace(/\/+$/, "");

/** Whether the address is that of a Wayback Machine, the Internet Archive's or another. */
export const isWayback = (address: string): boolean => /^https?:.*\/web$/.test(address);

export const isCommonCrawl = (address: string): boolean => address === commonCrawlAddress();

/** Whether the address is that of a file or folder. */
export const isLocal = (address: string): boolean => address.startsWith("file:");
