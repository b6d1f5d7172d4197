import { WAYBACK } from "./addresses.js";

/** An archive that anyone may read, and how it likes to be asked. */
interface PublicArchive {
  /** What `--archive` takes in place of its address. */
  name: string;
  address: string;
  /** The dialect that it is known to speak, which is tried first. */
  dialect: string;
  /** Mementos and index queries a minute, unless `--rate` is given. */
  rates: [mementos: number, queries: number];
}

/** For an archive that states no limit: a small institution's server, with many other readers. */
const GENTLE: PublicArchive["rates"] = [60, 12];

export const PUBLIC_ARCHIVES: PublicArchive[] = [
  { name: "wayback", address: WAYBACK, dialect: "wayback", rates: [480, 24] },
  // It blocks for good a client that goes above 250 requests a minute.
  { name: "arquivo", address: "https://arquivo.pt/wayback", dialect: "pywb", rates: [150, 24] },
  { name: "vefsafn", address: "https://vefsafn.is", dialect: "pywb", rates: GENTLE },
  { name: "australia", address: "https://web.archive.org.au/awa", dialect: "pywb", rates: GENTLE },
  { name: "new-zealand", address: "https://ndhadeliver.natlib.govt.nz/webarchive", dialect: "pywb", rates: GENTLE },
  { name: "ukgwa", address: "https://webarchive.nationalarchives.gov.uk/ukgwa", dialect: "pywb", rates: GENTLE },
  { name: "archive-it", address: "https://wayback.archive-it.org/all", dialect: "openwayback", rates: [120, 12] },
  {
    name: "canada",
    address: "https://webarchiveweb.wayback.bac-lac.canada.ca/web",
    dialect: "openwayback",
    rates: GENTLE,
  },
  // Its firewall is reported to turn scripts away.
  { name: "loc", address: "https://webarchive.loc.gov/all", dialect: "memento", rates: [15, 5] },
];

/** The public archive on the address's host. All of a host's collections share its dialect and its rates. */
export function publicArchiveAt(address: string): PublicArchive | undefined {
  const hostOf = (url: string): string => new URL(url).hostname.replace(/^www\.|\.$/g, "");
  return PUBLIC_ARCHIVES.find((archive) => hostOf(archive.address) === hostOf(address));
}
