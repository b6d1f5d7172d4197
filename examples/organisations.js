// `node examples/organisations.js FOLDER` writes five made-up organisations as an archive might have captured them
// from 2016 to 2020: their captures in captures/, and the list of them in orgs.csv.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { httpHead } from "../dist/formats/http/head.js";
import { warcRecord } from "../dist/formats/warc/write.js";

const YEARS = [2016, 2017, 2018, 2019, 2020];
const VISITS = ["02-10", "06-20", "11-05"];

/** What each site was like in a year, where that differs from the usual. */
const SITES = {
  Bakery: (year) => ({ path: year < 2018 ? "/privacy.html" : "/legal?page=2" }),
  Choir: (year) => ({ isCaptured: year !== 2017, label: "Datenschutz", path: "/datenschutz" }),
  Ferry: (year) => ({ movedTo: year >= 2019 && "http://harbour-lines.example/" }),
  Museum: (year) => ({ movedTo: year >= 2018 && "http://museum.example/en/", status: year === 2017 ? 503 : 200 }),
  Orchard: (year) => ({ hasPolicy: year >= 2018 }),
};

const homeOf = (name) => `${name.toLowerCase()}.example`;

function policyOf(name, day) {
  const sentences = [
    "We keep your name and address.",
    name === "Ferry" && day >= "2019" ? "Our partners may write to you." : "We share nothing.",
    ...(day >= "2018-05-25" && name !== "Choir" ? ["Under the GDPR you may see your data."] : []),
  ];
  return `<h1>Privacy</h1><main>${sentences.join(" ")}</main>`;
}

function recordOf(url, date, { status = 200, location, body = "" }) {
  const fields = { "WARC-Type": "response", "WARC-Target-URI": url, "WARC-Date": date };
  const head = httpHead(status, { "content-type": "text/html", ...(location && { location }) });
  const block = Buffer.concat([head, Buffer.from(body)]);
  return warcRecord({ ...fields, "Content-Type": "application/http; msgtype=response" }, block);
}

function* visit(name, day, site) {
  const { isCaptured = true, hasPolicy = true, status = 200, label = "Privacy", path = "/privacy", movedTo } = site;
  const home = `http://${homeOf(name)}/`;
  if (!isCaptured) return;
  if (movedTo) yield recordOf(home, `${day}T09:00:00Z`, { status: 301, location: movedTo });
  const url = movedTo || home;
  if (status !== 200) return yield recordOf(url, `${day}T09:00:05Z`, { status, body: "<h1>Back soon</h1>" });
  const links = `<a href="/about">About us</a> ${hasPolicy ? `<a href="${path}">${label}</a>` : ""}`;
  yield recordOf(url, `${day}T09:00:05Z`, { body: `<h1>The ${name}</h1><footer>${links}</footer>` });
  if (hasPolicy) yield recordOf(new URL(path, url).href, `${day}T09:01:00Z`, { body: policyOf(name, day) });
}

const folder = process.argv[2] ?? "organisations";
mkdirSync(join(folder, "captures"), { recursive: true });
for (const year of YEARS) {
  const records = Object.entries(SITES).flatMap(([name, siteIn]) =>
    VISITS.flatMap((day) => [...visit(name, `${year}-${day}`, siteIn(year))]),
  );
  writeFileSync(join(folder, "captures", `${year}.warc.gz`), Buffer.concat(records));
}
const lines = Object.keys(SITES).map((name) => `${name},${homeOf(name)}\n`);
writeFileSync(join(folder, "orgs.csv"), `name,url\n${lines.join("")}`);
