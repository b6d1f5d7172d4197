// Five made-up organisations, as an archive might have captured them from 2016 to 2020.
import { type MadeUpCapture, type SampleFiles, warcOf } from "./files.js";

const YEARS = [2016, 2017, 2018, 2019, 2020];
const VISITS = ["02-10", "06-20", "11-05"];

/** What a site was like, where that differs from the usual. */
interface Site {
  isCaptured?: boolean;
  hasPolicy?: boolean;
  status?: number;
  /** The text and the address of the link to its policy. */
  label?: string;
  path?: string;
  movedTo?: string | false;
}

const SITES: Record<string, (year: number) => Site> = {
  Bakery: (year) => ({ path: year < 2018 ? "/privacy.html" : "/legal?page=2" }),
  Choir: (year) => ({ isCaptured: year !== 2017, label: "Datenschutz", path: "/datenschutz" }),
  Ferry: (year) => ({ movedTo: year >= 2019 && "http://harbour-lines.example/" }),
  Museum: (year) => ({ movedTo: year >= 2018 && "http://museum.example/en/", status: year === 2017 ? 503 : 200 }),
  Orchard: (year) => ({ hasPolicy: year >= 2018 }),
};

const homeOf = (name: string): string => `${name.toLowerCase()}.example`;

function policyOf(name: string, day: string): string {
  const sentences = [
    "We keep your name and address.",
    name === "Ferry" && day >= "2019" ? "Our partners may write to you." : "We share nothing.",
    ...(day >= "2018-05-25" && name !== "Choir" ? ["Under the GDPR you may see your data."] : []),
  ];
  return `<h1>Privacy</h1><main>${sentences.join(" ")}</main>`;
}

function* visit(name: string, day: string, site: Site): Generator<MadeUpCapture> {
  const { isCaptured = true, hasPolicy = true, status = 200, label = "Privacy", path = "/privacy", movedTo } = site;
  const home = `http://${homeOf(name)}/`;
  const at = Date.parse(`${day}T09:00:00Z`);
  if (!isCaptured) return;
  if (movedTo) yield { url: home, at, status: 301, location: movedTo, body: "" };
  const url = movedTo || home;
  if (status !== 200) return yield { url, at: at + 5000, status, body: "<h1>Back soon</h1>" };
  const links = `<a href="/about">About us</a> ${hasPolicy ? `<a href="${path}">${label}</a>` : ""}`;
  yield { url, at: at + 5000, body: `<h1>The ${name}</h1><footer>${links}</footer>` };
  if (hasPolicy) yield { url: new URL(path, url).href, at: at + 60_000, body: policyOf(name, day) };
}

const capturesIn = (year: number): MadeUpCapture[] =>
  Object.entries(SITES).flatMap(([name, siteIn]) =>
    VISITS.flatMap((day) => [...visit(name, `${year}-${day}`, siteIn(year))]),
  );

export function organisationFiles(): SampleFiles {
  const lines = Object.keys(SITES).map((name) => `${name},${homeOf(name)}\n`);
  return {
    "orgs.csv": `name,url\n${lines.join("")}`,
    ...Object.fromEntries(YEARS.map((year) => [`captures/${year}.warc.gz`, warcOf(capturesIn(year))])),
  };
}
