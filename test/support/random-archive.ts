import { createHash } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { scratchFolder } from "./folder.js";
import { DAY, type Made, type Per, periodsOf, type Study, sameUrl } from "./panel-model.js";
import { response, revisit, warc, warcGz } from "./warc.js";
import { wayback } from "./wayback.js";

const SECOND = 1000;
const LENGTH: Record<Per, number> = { day: 1, week: 7, month: 30, quarter: 91, year: 365 };

/** Random choices that depend on the seed alone. */
export function dice(seed: number) {
  let thrown = 0;
  const below = (limit: number) => createHash("sha1").update(`${seed} ${thrown++}`).digest().readUIntBE(0, 6) % limit;
  return {
    below,
    chance: (percent: number) => below(100) < percent,
    oneOf: <T>(...choices: T[]) => choices[below(choices.length)],
    shuffled: <T>(items: T[]) =>
      items
        .map((item) => ({ item, place: below(1e9) }))
        .sort((a, b) => a.place - b.place)
        .map(({ item }) => item),
  };
}
type Dice = ReturnType<typeof dice>;

/** A range of three to five periods that usually crosses a new year, and may cut the first and the last. */
export function randomStudy({ below, chance, oneOf }: Dice): Study {
  const per = oneOf<Per>("day", "week", "month", "quarter", "year");
  const start = Date.UTC(2012 + below(10), 0, 1) - below(3 * LENGTH[per]) * DAY;
  const cut = { from: start, to: start + (2 + below(2)) * LENGTH[per] * DAY + DAY - SECOND };
  const periods = periodsOf({ per, ...cut });
  const range = chance(50) ? cut : { from: periods[0].start, to: periods.at(-1).end - SECOND };
  return { per, ...range, pick: oneOf("first", "middle", "last"), via: chance(50), changes: chance(30) };
}

/** One site's captures, in the study's periods and in one more on each side. */
function randomSite(name: string, study: Study, { below, chance, oneOf }: Dice): Made[] {
  const made: Made[] = [];
  const margin = LENGTH[study.per] * DAY;
  const spelled = (rest: string) => `${oneOf("http://", "http://", "https://", "https://www.")}${rest}`;

  function add(capture: Made) {
    // No rule says which of two captures in one second is read.
    if (!made.some(({ url, at }) => at === capture.at && sameUrl(url, capture.url))) made.push(capture);
  }
  function addPage(url: string, at: number, policy?: string) {
    if (chance(15)) return add({ url, at, status: oneOf(404, 500, 503) });
    add({ url, at, status: 200, title: chance(5) ? undefined : `${name} ${oneOf("A", "B")}`, policy });
  }

  for (const { start, end } of periodsOf({ per: study.per, from: study.from - margin, to: study.to + margin })) {
    const edges = [start, end - SECOND, study.from, study.to].filter((edge) => edge >= start && edge < end);
    const moment = () =>
      chance(30) ? oneOf(...edges) + oneOf(0, 0, -2, 2) * SECOND : start + below((end - start) / SECOND) * SECOND;
    const some = (most: number) => Array.from({ length: below(most + 1) }, moment);
    const home = `${name}.example/`;
    const moved = chance(35) && oneOf(`new-${name}.example/`, `${name}.example/en/`);
    const host = (moved || home).split("/")[0];
    const path = oneOf("/privacy", "/privacy", "/legal?id=7", "/old-terms");
    const policy = chance(90) ? path : undefined;

    if (moved) {
      for (const at of some(2)) {
        add({ url: spelled(home), at, status: oneOf(301, 302), location: `http://${moved}` });
        if (chance(50)) addPage(`http://${moved}`, at + 3 * SECOND, policy);
      }
      for (const at of some(2)) addPage(`http://${moved}`, at, policy);
    }
    if (!moved || chance(25)) for (const at of some(4)) addPage(spelled(home), at, policy);
    if (chance(25)) add({ url: `http://${home}`, at: moment(), status: 301, location: `https://www.${home}` });
    for (const at of some(3)) {
      if (path !== "/old-terms") addPage(spelled(host + path), at);
      else {
        add({ url: `http://${host}${path}`, at, status: 301, location: `http://${host}/terms` });
        addPage(`http://${host}/terms`, at + 3 * SECOND);
      }
    }
  }

  made.sort((a, b) => a.at - b.at);
  const pages = made.filter(({ status }) => status === 200);
  for (const page of pages) {
    const original = pages.find((other) => other.url === page.url && bodyOf(other) === bodyOf(page));
    if (original !== page && chance(50)) page.original = original;
  }
  const homes = pages.filter(({ url }) => sameUrl(url, `${name}.example/`));
  if (homes.length > 1 && chance(60)) {
    const lost = below(homes.length);
    homes[lost].swappedFor = oneOf(...[homes[lost - 1], homes[lost + 1]].filter(Boolean));
  }
  return made;
}

/** The inputs as a user might type them, one of which was never captured, and all their captures. */
export function randomSites(study: Study, random: Dice) {
  const names = ["ash", "birch", "cedar"];
  const typed = (name: string) => random.oneOf(`${name}.example`, `https://www.${name}.example/`);
  return {
    inputs: random.shuffled([...names, "never"]).map(typed),
    captures: names.flatMap((name) => randomSite(name, study, random)),
  };
}

function bodyOf({ status, title, policy }: Made) {
  if (status !== 200) return `<h1>Status ${status}</h1>`;
  const others = '<a href="http://elsewhere.example/privacy">Privacy elsewhere</a> <a href="/about">About</a>';
  return `${title ? `<h1>${title}</h1>` : ""}<p>${others}${policy ? ` <a href="${policy}">Our PRIVACY</a>` : ""}</p>`;
}

export const isoOf = (at: number) => new Date(at).toISOString().replace(".000", "");
const timestampOf = (at: number) => isoOf(at).replace(/\D/g, "");

/** The captures as a stand-in archive holds them. */
export const heldOf = (captures: Made[]) =>
  captures.map((capture) => {
    const { url, at, status, location, original } = capture;
    return { url, timestamp: timestampOf(at), status, location, body: bodyOf(capture), revisit: Boolean(original) };
  });

/** A stand-in for the Wayback Machine, which lists a swapped capture but replays its neighbour. */
export function archiveOf(captures: Made[]) {
  return wayback(heldOf(captures), {
    intercept(request, reply) {
      const [, timestamp, url] = /^\/web\/(\d+)id_\/(.+)/.exec(request.url) ?? [];
      const other = captures.find((one) => timestampOf(one.at) === timestamp && sameUrl(one.url, url))?.swappedFor;
      return other && reply.writeHead(302, { location: `/web/${timestampOf(other.at)}id_/${other.url}` }).end();
    },
  });
}

function recordOf(capture: Made) {
  const { url, at, status, location, original } = capture;
  const body = bodyOf(capture);
  const fields = { "WARC-Payload-Digest": `sha256:${createHash("sha256").update(body).digest("hex")}` };
  const page = { url, date: isoOf(at), status, body, headers: location ? { Location: location } : {}, fields };
  return original ? revisit(page) : response(page);
}

/** A folder in which the captures lie in any order, over one to four WARC files. */
export function filesOf(captures: Made[], random: Dice) {
  const folder = join(scratchFolder(), "warcs");
  mkdirSync(folder);
  const records = random.shuffled(captures).map(recordOf);
  const count = 1 + random.below(4);
  const files = Array.from({ length: count }, (_, file) => {
    const [ending, bytesOf] = random.oneOf([".warc", warc] as const, [".warc.gz", warcGz] as const);
    const path = join(folder, `${file}${ending}`);
    writeFileSync(path, bytesOf(records.filter((_, n) => n % count === file)));
    return path;
  });
  return { folder, files: random.shuffled(files) };
}
