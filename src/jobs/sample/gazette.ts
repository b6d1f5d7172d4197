// The Example Gazette: a made-up newspaper, as an archive might have captured it in autumn 2020.
// Its layout changes on 16 November, as real sites' layouts do.
import { DAY, isoDate } from "../../model/dates.js";
import { type MadeUpCapture, type SampleFiles, warcOf } from "./files.js";

const HOME = "https://gazette.example/";
const HOUR = DAY / 24;
const FIRST = Date.UTC(2020, 8, 1);
const REDESIGN = Date.UTC(2020, 10, 16);
const DAYS = 122;

const SUBJECTS = ["The council", "The harbour board", "The school board", "The transit agency", "The library"];
const VERBS = ["approves", "delays", "reviews", "extends", "drops", "funds", "debates"];
const PLANS = ["a night bus", "the flood wall", "new cycle lanes", "a winter market", "the ferry link", "solar roofs"];
const DESKS = ["City desk", "Business desk", "Transport desk"];
const SOURCES = ["https://council.example/minutes", "https://statistics.example/budget", "https://harbour.example/"];

interface Story {
  number: number;
  published: number;
  subject: string;
  plan: string;
  title: string;
  path: string;
  desk: string;
  source: string;
}

const dayOf = (instant: number): string => isoDate(new Date(instant)).slice(0, 10);

/** A story comes out every third day. */
function story(number: number): Story {
  const oneOf = (choices: string[]): string => choices[number % choices.length] as string;
  const published = FIRST + number * 3 * DAY;
  const [subject, verb, plan] = [oneOf(SUBJECTS), oneOf(VERBS), oneOf(PLANS)];
  const title = `${subject} ${verb} ${plan}`;
  const path = `/${dayOf(published).replaceAll("-", "/")}/${title.toLowerCase().replaceAll(" ", "-")}`;
  return { number, published, subject, plan, title, path, desk: oneOf(DESKS), source: oneOf(SOURCES) };
}

function page(title: string, content: string, at: number): string {
  const video = at >= REDESIGN ? ' · <a href="https://www.youtube.com/c/gazette.example">YouTube</a>' : "";
  return `<!doctype html>
<html lang="en"><head><meta charset="utf-8"><title>${title}</title><link rel="stylesheet" href="/style.css"></head>
<body><header><a href="/"><img src="/logo.svg" alt="The Example Gazette" width="330" height="44"></a></header>
<main>${content}</main>
<footer>A made-up newspaper. <a href="https://twitter.com/gazette.example">Twitter</a>${video}</footer></body></html>`;
}

function storyPage({ number, published, subject, plan, title, desk, source }: Story): string {
  const byline = published < REDESIGN ? `<p class="byline">${desk}</p>` : `<address>${desk}</address>`;
  return page(
    `${title} | The Example Gazette`,
    `<article><h1>${title}</h1>${byline}<time datetime="${dayOf(published)}">${dayOf(published)}</time>
<p>${subject} met for ${2 + (number % 4)} hours on the plan for ${plan}, which has been on its agenda since spring.</p>
<aside>Advertisement: subscribe today.</aside>
<p>The <a href="${source}">published figures</a> put the cost at ${120 + number * 15},000 a year. A final vote is due next month.</p></article>`,
    published,
  );
}

function frontPage(day: number): string {
  const newest = Math.floor(day / 3);
  const teasers = [0, 1, 2].filter((back) => back <= newest).map((back) => story(newest - back));
  const cards = teasers.map(
    ({ path, title, plan }) =>
      `<article><h2><a href="${path}">${title}</a></h2><p>What it means for ${plan}.</p></article>`,
  );
  return page("The Example Gazette", `<h1>Today</h1>${cards.join("\n")}`, FIRST + day * DAY);
}

const STYLE = `body { font: 17px/1.5 Georgia, serif; max-width: 40rem; margin: 1.5rem auto; padding: 0 1rem; color: #222 }
header { border-bottom: 3px double } a { color: #8a1c1c } aside { background: #f3efe6; padding: .5rem; font-size: 14px }
.byline, address, time, footer { color: #666; font: 14px sans-serif; margin: 0 } footer { margin-top: 2rem }`;
const LOGO = `<svg xmlns="http://www.w3.org/2000/svg" width="330" height="44"><text y="32" font-family="Georgia, serif" font-size="27" font-weight="bold">The Example Gazette</text></svg>`;

function* captures(): Generator<MadeUpCapture> {
  const capture = (
    path: string,
    at: number,
    body: string,
    type = "text/html; charset=utf-8",
    status = 200,
  ): MadeUpCapture => ({
    url: new URL(path, HOME).href,
    at,
    status,
    type,
    body,
  });
  for (let day = 0; day < DAYS; day++) {
    const midnight = FIRST + day * DAY;
    if (day % 30 === 0) {
      yield capture("/style.css", midnight, STYLE, "text/css");
      yield capture("/logo.svg", midnight, LOGO, "image/svg+xml");
    }
    if (day % 3 === 0) yield capture(story(day / 3).path, midnight + 7 * HOUR, storyPage(story(day / 3)));
    // The site was down for three days in October, and crawlers came often in the first week of November.
    if (day >= 46 && day <= 48) yield capture("/", midnight + 6 * HOUR, "<h1>Back soon</h1>", undefined, 503);
    else {
      const visits = day >= 61 && day <= 68 ? 9 + (day % 4) : (day * day + (day >> 2)) % 4;
      for (let visit = 0; visit < visits; visit++) yield capture("/", midnight + (8 + visit) * HOUR, frontPage(day));
    }
  }
}

export const gazetteFiles = (): SampleFiles => ({ "archive/gazette.warc.gz": warcOf(captures()) });
