// What a study over time should give, by the manual's rules alone. It shares no code with the product.

export const DAY = 86_400_000;
export type Per = "day" | "week" | "month" | "quarter" | "year";

/** A made-up capture. Times are milliseconds. */
export interface Made {
  url: string;
  at: number;
  status: number;
  /** The page's `h1`, if it has one. */
  title?: string;
  /** Where the page's privacy link leads, if it has one. */
  policy?: string;
  location?: string;
  /** The capture of which this one is a revisit. */
  original?: Made;
  /** The capture that replay gives when this one is asked for. */
  swappedFor?: Made;
}

export interface Study {
  /** The range's first second. */
  from: number;
  /** The range's last second. */
  to: number;
  per: Per;
  pick: "first" | "middle" | "last";
  via: boolean;
  changes: boolean;
}

interface Period {
  name: string;
  start: number;
  /** The next period's start. */
  end: number;
}

const keyOf = (url: string) => url.replace(/^(https?:\/\/)?(www\.)?/, "").replace(/\/$/, "");
export const sameUrl = (a: string, b: string) => keyOf(a) === keyOf(b);

function periodAt(at: number, per: Per): Period {
  const date = new Date(at);
  const [year, midnight] = [date.getUTCFullYear(), at - (at % DAY)];
  if (per === "day") return { name: date.toISOString().slice(0, 10), start: midnight, end: midnight + DAY };
  if (per === "week") {
    // An ISO week starts on Monday, and belongs to the year of its Thursday.
    const start = midnight - ((date.getUTCDay() + 6) % 7) * DAY;
    const thursday = start + 3 * DAY;
    const itsYear = new Date(thursday).getUTCFullYear();
    const week = 1 + Math.floor((thursday - Date.UTC(itsYear, 0)) / (7 * DAY));
    return { name: `${itsYear}-W${`${week}`.padStart(2, "0")}`, start, end: start + 7 * DAY };
  }
  const months = { month: 1, quarter: 3, year: 12 }[per];
  const first = date.getUTCMonth() - (date.getUTCMonth() % months);
  const name = { month: date.toISOString().slice(0, 7), quarter: `${year}-Q${first / 3 + 1}`, year: `${year}` }[per];
  return { name, start: Date.UTC(year, first), end: Date.UTC(year, first + months) };
}

export function periodsOf({ from, to, per }: Pick<Study, "from" | "to" | "per">) {
  const periods = [periodAt(from, per)];
  while (periods.at(-1).end <= to) periods.push(periodAt(periods.at(-1).end, per));
  return periods;
}

const isPage = ({ status }: Made) => status === 200;
const leadsElsewhere = ({ url, location }: Made) => location !== undefined && !sameUrl(url, location);
const nearest = (captures: Made[], to: number): Made | undefined =>
  captures.toSorted((a, b) => Math.abs(a.at - to) - Math.abs(b.at - to) || a.at - b.at)[0];

const inside = (captures: Made[], { start, end }: Period, { from, to }: Study) =>
  captures.filter(({ at }) => at >= start && at < end && at >= from && at <= to);

const picked = (captures: Made[], { start, end }: Period, { pick }: Study) =>
  nearest(captures, { first: start, middle: (start + end) / 2, last: end }[pick]);

/** A page, or `undefined` for a row that has only an error. */
type Outcome = Made | undefined;

/** What may stand for an input in a period. That is one thing, unless the rules leave a choice. */
function rowOf(input: string, period: Period, captures: Made[], study: Study) {
  const all = (url: string) => captures.filter((capture) => sameUrl(capture.url, url));
  const pages = (url: string) => inside(all(url), period, study).filter(isPage);
  const redirects = (url: string) => inside(all(url), period, study).filter(leadsElsewhere);

  /** A link's nearest capture. If that is no page of the period, any page of the period will do. */
  function follow(url: string, at: number): Outcome[] {
    const near = nearest(all(url), at);
    if (pages(url).includes(near)) return [near];
    if (pages(url).length > 0) return pages(url);
    const redirect = nearest(redirects(url), at);
    return redirect ? follow(redirect.location, at) : [undefined];
  }

  const listed = picked(pages(input), period, study);
  function homes(): Outcome[] {
    if (listed && !listed.swappedFor) return [listed];
    if (listed && pages(input).includes(listed.swappedFor)) return [listed.swappedFor];
    if (listed) return [undefined, ...pages(input).filter((page) => page !== listed)];
    // The redirect that is picked comes first, but a period isn't lost while another leads to a page.
    const inOrder = [picked(redirects(input), period, study) ?? [], redirects(input)].flat();
    return inOrder.map(({ location, at }) => follow(location, at)).find(([page]) => page) ?? [undefined];
  }

  const viaLink = (home: Outcome) =>
    home?.policy ? follow(new URL(home.policy, home.url).href, home.at) : [undefined];
  const outcomes = (study.via ? homes().flatMap(viaLink) : homes()).map((page) => (page?.title ? page : undefined));
  const errors = inside(all(input), period, study).filter(({ status }) => status >= 400);
  const errorPage = listed || redirects(input).length > 0 ? undefined : picked(errors, period, study);
  return { input, period: period.name, outcomes, errorPage, isSwapped: Boolean(listed?.swappedFor) };
}

/** A row for each input and period. */
export const modelPanel = (inputs: string[], captures: Made[], study: Study) =>
  inputs.flatMap((input) => periodsOf(study).map((period) => rowOf(input, period, captures, study)));

/** What `--changes` leaves of a panel: each input's pages that differ from the one before, and the errors. */
export function modelChanges<Row extends { input: string; title?: string; error?: string }>(rows: Row[]) {
  const pagesOf = (input: string) => rows.filter((row) => row.input === input && !row.error);
  return rows.filter((row) => row.error || changed(pagesOf(row.input)).includes(row));
}

/** The pages that are read when the captures lie in whole files. */
export function modelPages(captures: Made[], study: Study, { everyCapture = false } = {}) {
  const pages = captures.filter(isPage).sort((a, b) => a.at - b.at);
  return [...new Set(pages.map(({ url }) => keyOf(url)))].flatMap((key) => {
    const own = pages.filter(({ url }) => keyOf(url) === key);
    const read = periodsOf(study).flatMap((period) => {
      const usable = inside(own, period, study);
      return everyCapture ? usable : (picked(usable, period, study) ?? []);
    });
    return study.changes ? changed(read) : read;
  });
}

const changed = <Page extends { title?: string }>(pages: Page[]) =>
  pages.filter((page, n) => n === 0 || page.title !== pages[n - 1].title);
