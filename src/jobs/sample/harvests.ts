// The harvests of a made-up library: their files in store/, the Web Curator Tool's tables for them in wct.sql, and in
// harvests.csv the table that `backtrawl harvests` makes of the two.
import { type MadeUpCapture, type SampleFiles, warcOf } from "./files.js";

const SITES = "bakery choir council ferry football gazette library museum orchard school theatre windmill".split(" ");
const YEARS = [2010, 2013, 2016, 2019];
const GROUP = 50;
/** How many of the sites have an account, in each of the years. */
const ACCOUNTS: { sites: number[]; url(site: string): string }[] = [
  { sites: [7, 2, 0, 0], url: (site) => `http://${site}-example.hyves.nl/` },
  { sites: [2, 7, 10, 11], url: (site) => `https://www.facebook.com/${site}.example` },
  { sites: [3, 8, 8, 6], url: (site) => `https://twitter.com/${site}_example` },
  { sites: [0, 3, 2, 0], url: (site) => `https://plus.google.com/+${site}Example` },
  { sites: [0, 0, 3, 8], url: (site) => `https://www.instagram.com/${site}.example/` },
];

const anchors = (urls: string[]): string => urls.map((url) => `<a href="${url}">link</a>`).join("\n");

function pagesOf(site: string, round: number, start: string): MadeUpCapture[] {
  const number = SITES.indexOf(site);
  const home = `http://www.${site}.example/`;
  const accounts = ACCOUNTS.filter(({ sites }, at) => (number * 5 + at * 3) % SITES.length < (sites[round] as number));
  const friends = [SITES[(number + round + 1) % SITES.length], "gazette", ...(round > 1 ? ["council"] : [])];
  const shared = round > 0 && number % 4 === 0 ? [`https://www.facebook.com/sharer.php?u=${home}news`] : [];
  const video = number < 2 * round + 1 ? '<iframe src="https://www.youtube.com/embed/example"></iframe>' : "";
  const at = Date.parse(`${start}+02:00`);
  const news = anchors(["/", ...friends.map((name) => `http://${name}.example/`), ...shared]) + video;
  return [
    { url: home, at, body: anchors(["/news", ...accounts.map(({ url }) => url(site))]) },
    { url: `${home}news`, at: at + 30 * 3_600_000, body: news },
  ];
}

// The first harvest of a year starts while it is still August in UTC, and the last runs into October.
const DAYS = ["01T00:30", "03T09:00", "06T09:00", "08T21:00", "11T09:00", "13T09:00"];
DAYS.push("16T09:00", "19T21:00", "22T09:00", "24T09:00", "27T09:00", "30T22:00");

const harvests = YEARS.flatMap((year, round) =>
  SITES.map((site, number) => {
    const id = 1000 * (round + 1) + number;
    const archived = year < 2019;
    const warc = `store/${id}/${archived ? "arcs" : 1}/${site}-${year}.warc.gz`;
    const start = `${year}-09-${DAYS[number]}:00`;
    return { id, target: number + 1, site, archived, warc, start, pages: pagesOf(site, round, start) };
  }),
);

const insert = (table: string, rows: unknown[][]): string =>
  `INSERT INTO db_wct.${table} VALUES\n${rows.map((cells) => `  (${cells.map((cell) => `'${cell}'`)})`).join(",\n")};`;

const sql = `-- The columns of the Web Curator Tool's tables that backtrawl reads.
CREATE SCHEMA db_wct;
CREATE TABLE db_wct.dublin_core (dc_oid int8 PRIMARY KEY, dc_subject varchar(2000));
CREATE TABLE db_wct.abstract_target (at_oid int8 PRIMARY KEY, at_name varchar(255), at_object_type int4, at_dublin_core_oid int8);
CREATE TABLE db_wct.group_member (at_oid int8 PRIMARY KEY, gm_parent_id int8, gm_child_id int8);
CREATE TABLE db_wct.annotations (an_oid int8 PRIMARY KEY, an_obj_oid int8, an_obj_type varchar(500), an_note varchar(1000));
CREATE TABLE db_wct.target_instance (ti_oid int8 PRIMARY KEY, ti_target_id int8, ti_state varchar(50), ti_start_time timestamp, ti_scheduled_time timestamp);
CREATE TABLE db_wct.harvest_result (hr_oid int8 PRIMARY KEY, hr_target_instance_id int8, hr_harvest_no int4, hr_state int4);
${insert(
  "abstract_target",
  [...SITES.map((site, at) => [at + 1, site, 1]), [GROUP, "Village life", 0]].map((row) => [...row, row[0]]),
)}
${insert(
  "group_member",
  SITES.map((_, at) => [at + 1, GROUP, at + 1]),
)}
${insert(
  "target_instance",
  harvests.map(({ id, target, archived, start }) => [id, target, archived ? "Archived" : "Endorsed", start, start]),
)}
${insert(
  "harvest_result",
  harvests.map(({ id }) => [id, id, 1, 1]),
)}
`;

export function harvestFiles(): SampleFiles {
  const lines = harvests.map(({ id, target, start, site, warc }) => `${target},${id},${start}+02:00,${site},${warc}\n`);
  return {
    "wct.sql": sql,
    "harvests.csv": `wct_target_id,wct_instance_id,harvest_start,name,warc\n${lines.join("")}`,
    ...Object.fromEntries(harvests.map(({ warc, pages }) => [warc, warcOf(pages)])),
  };
}
