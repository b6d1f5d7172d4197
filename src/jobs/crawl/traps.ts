// A trap is a part of a site that makes up pages without end, such as a calendar. It is told by what its pages bring.
//
// A page with new words begins a stretch, and the pages without any that are reached from it belong to that stretch.
// Their links are held back once a chain of them is too long, or once the stretch has let in too many URLs, which ends
// a trap that branches. Each find in a stretch lets it go on, and a held URL is fetched when a followed page links to it.
//
// Pages are judged in the frontier's order, and all that is known is saved with it, so resuming changes no judgement.

import type { PageInfo } from "../../formats/html/links/markup.js";
import { archivedPageKey } from "../../model/urls.js";
import { contentsOf, type PageContents } from "./contents.js";
import { type CrawlPlan, TRAP_DEPTH } from "./plan.js";
import type { PackedLink, Reason } from "./rules.js";
import { addLinks, recentLinkFilter, type SiteState, type WaitingUrl } from "./site-state.js";

/** The best that a page brings: `items` are images, files, amounts or several figures; `number` is that of its URL. */
type News = "words" | "items" | "figure" | "number" | "nothing";

/** How much such a page lengthens a chain, in thousandths of a page that brings nothing. */
const LENGTHS: Record<Exclude<News, "words">, number> = { items: 2, figure: 100, number: 1000, nothing: 1000 };
const PAGE = 1000;
const isIdle = (news: News): boolean => news === "nothing" || news === "figure";
const SEVERAL_FIGURES = 3;

/** The URLs that a stretch may let in at the default `--trap-depth`: in all, and from pages that bring next to nothing. */
const MOST_URLS = { all: 250_000, idle: 150 };
/** A stretch goes on while one in so many of its pages is a find. */
const URLS_PER_FIND = 10;
/** Past so many hashes, all are forgotten. That errs on the side of following. */
const MOST_REMEMBERED = 100_000;

const SCHEMA = `
  CREATE TABLE IF NOT EXISTS known (kind TEXT, hashes TEXT);
  CREATE TABLE IF NOT EXISTS trails (id INTEGER PRIMARY KEY, trail TEXT);
  CREATE TABLE IF NOT EXISTS stretches (id INTEGER PRIMARY KEY, stretch TEXT);
  CREATE TABLE IF NOT EXISTS held (stretch INTEGER, id INTEGER, PRIMARY KEY (stretch, id)) WITHOUT ROWID`;

/** Those of the last so many URLs that no other rule keeps out. */
const NEWEST_FETCHABLE = "WHERE id > (SELECT max(id) FROM urls) - ? AND coalesce(fate, 'depth') = 'depth'";

/** What a page passes on to those that it links to. */
interface Trail {
  /** The id of the page that began its stretch. */
  stretch: number;
  length: number;
  depth: number;
  links: number;
}

interface IdleStretch {
  all: number;
  idle: number;
  /** The depth of its last find. A chain counts from there. */
  foundAt: number;
  /** Whether it has ever held a URL back. */
  hasHeld?: boolean;
}

/** The hashes of one kind that a site's pages have shown. */
class Known {
  readonly #hashes = new Set<number>();
  #unsaved: number[] = [];

  constructor(
    private readonly state: SiteState,
    private readonly kind: string,
  ) {
    for (const { hashes } of state.all<{ hashes: string }>("SELECT hashes FROM known WHERE kind = ?", kind)) {
      for (const hash of JSON.parse(hashes)) this.#hashes.add(hash);
    }
  }

  /** Returns those that were new. */
  add(hashes: number[]): number[] {
    if (this.#hashes.size > MOST_REMEMBERED) {
      this.#hashes.clear();
      this.#unsaved = [];
      this.state.run("DELETE FROM known WHERE kind = ?", this.kind);
    }
    const added = hashes.filter((hash) => this.#hashes.size < this.#hashes.add(hash).size);
    this.#unsaved.push(...added);
    return added;
  }

  save(): void {
    if (this.#unsaved.length === 0) return;
    this.state.run("INSERT INTO known VALUES (?, ?)", this.kind, JSON.stringify(this.#unsaved.splice(0)));
  }
}

/** A page whose links are to be entered. */
interface LinkingPage extends PageInfo {
  id: number;
  /** The URL in the frontier that led to it. */
  from: WaitingUrl;
  links: PackedLink[];
  /** Undefined for what is no HTML page. */
  html: Buffer | undefined;
}

/** Enters pages' links in the frontier, as far as `--depth` and the trap rules let them in. */
export interface LinkGate {
  enter(page: LinkingPage): void;
  /** Call it before each save of the state. */
  save(): void;
}

/** `/blog`, `/blog/` and `/blog/index.html` may be the same bytes, and yet only one has working links. */
const folderKey = (url: string): string => archivedPageKey(url.replace(/\/(index|default)\.\w+$/i, "/"));

export function openGate(state: SiteState, { depth: maxDepth, trapDepth }: CrawlPlan): LinkGate {
  const stateAt = (depth: number): Reason | null => (depth > (maxDepth ?? Infinity) ? "depth" : null);
  const withoutRecent = recentLinkFilter();
  const addNew = ({ id, from: { depth }, links }: LinkingPage): number =>
    addLinks(state, withoutRecent(links), depth + 1, id, stateAt(depth + 1));
  if (trapDepth === null) return { enter: addNew, save() {} };
  state.exec(SCHEMA);
  const [phrases, items, figures] = [new Known(state, "phrase"), new Known(state, "item"), new Known(state, "figure")];
  const most = (kind: keyof typeof MOST_URLS): number => (MOST_URLS[kind] * trapDepth) / TRAP_DEPTH;
  const mostLength = trapDepth * PAGE;
  const unsaved = new Map<number, IdleStretch>();
  let hasHeld = state.one("SELECT 1 FROM urls WHERE fate IN ('barren', 'copy')") !== undefined;
  let lastTrail: { id: number | null; trail?: Trail } = { id: null };

  function newsIn(contents: PageContents): News {
    const [words, things, numbers] = [
      phrases.add(contents.phrases),
      items.add(contents.items),
      figures.add(contents.figures),
    ];
    const echoes = contents.echoes.filter(
      (hashes) => phrases.add(hashes.slice(0, 1)).length * phrases.add(hashes.slice(1)).length > 0,
    );
    if (words.length + echoes.length > 0) return "words";
    const others = numbers.filter((hash) => (hash & 1) === 0).length;
    if (things.length > 0 || others >= SEVERAL_FIGURES) return "items";
    if (numbers.length > others) return "number";
    return others > 0 ? "figure" : "nothing";
  }

  function trailOf(id: number | null): Trail | undefined {
    if (id !== lastTrail.id) {
      const stored = state.one<{ trail: string }>("SELECT trail FROM trails WHERE id = ?", id);
      lastTrail = { id, trail: stored && JSON.parse(stored.trail) };
    }
    return lastTrail.trail;
  }

  function stretchOf(id: number): IdleStretch {
    const stored = (): string | undefined =>
      state.one<{ stretch: string }>("SELECT stretch FROM stretches WHERE id = ?", id)?.stretch;
    const stretch = unsaved.get(id) ?? JSON.parse(stored() ?? '{"all":0,"idle":0,"foundAt":-1}');
    unsaved.set(id, stretch);
    return stretch;
  }

  /** The frontier goes by id, so a URL that is let in late gets a new one. Its old row points there. */
  function letIn(id: number, depth: number, source: number): void {
    const { key, url } = state.one("SELECT key, url FROM urls WHERE id = ?", id) as { key: string; url: string };
    const move =
      "UPDATE urls SET key = 'moved ' || id, fate = 'moved', target = (SELECT max(id) + 1 FROM urls) WHERE id = ?";
    state.run(move, id);
    addLinks(state, [[key, url]], depth, source, stateAt(depth));
  }

  function heldAmong(links: PackedLink[]): number[] {
    const query = `SELECT json_group_array(urls.id) AS ids FROM json_each(?) CROSS JOIN urls ON urls.key = value ->> 0
      WHERE fate IN ('barren', 'copy')`;
    return hasHeld ? JSON.parse(state.one<{ ids: string }>(query, JSON.stringify(links))?.ids ?? "[]") : [];
  }

  function countFetchable(added: number): number {
    return (
      added &&
      (state.one<{ count: number }>(`SELECT count(*) AS count FROM urls ${NEWEST_FETCHABLE}`, added)?.count ?? 0)
    );
  }

  function hold(added: number, reason: "copy" | "barren", stretch: number): void {
    stretchOf(stretch).hasHeld = true;
    if (reason === "barren") state.run(`INSERT INTO held SELECT ?, id FROM urls ${NEWEST_FETCHABLE}`, stretch, added);
    if (state.run(`UPDATE urls SET fate = ? ${NEWEST_FETCHABLE}`, reason, added) > 0) hasHeld = true;
  }

  function spend(id: number, urls: number, areIdle: boolean): void {
    const stretch = stretchOf(id);
    stretch.all += urls;
    if (areIdle) stretch.idle += urls;
  }

  function needsFind(id: number, depth: number): boolean {
    const stretch = stretchOf(id);
    return Boolean(stretch.hasHeld) || stretch.idle > 0 || stretch.foundAt < depth;
  }

  function noteFind(id: number, depth: number): void {
    const stretch = stretchOf(id);
    stretch.foundAt = Math.max(stretch.foundAt, depth);
    stretch.idle = Math.max(stretch.idle - URLS_PER_FIND, 0);
    const query = `SELECT id, fate, depth, source FROM held CROSS JOIN urls USING (id) WHERE stretch = ? ORDER BY id LIMIT 1`;
    for (let count = 0; hasHeld && count < URLS_PER_FIND && stretch.all < most("all"); ) {
      const held = state.one<{ id: number; fate: string; depth: number; source: number }>(query, id);
      if (!held) return;
      state.run("DELETE FROM held WHERE stretch = ? AND id = ?", id, held.id);
      if (held.fate !== "barren") continue;
      letIn(held.id, held.depth, held.source);
      count++;
      spend(id, 1, true);
    }
  }

  /** The trail of a page without new words, and why its links are held back, if they are. */
  function judge(
    page: LinkingPage,
    news: Exclude<News, "words">,
    source: Trail,
    links: number,
  ): [Trail, ("copy" | "barren")?] {
    const { all, idle, foundAt } = stretchOf(source.stretch);
    const length = (source.depth <= foundAt ? 0 : source.length) + LENGTHS[news];
    const trail = { stretch: source.stretch, length, depth: page.from.depth, links };
    const isRepeated = news !== "items" && links === source.links;
    if (isRepeated && folderKey(page.url) !== folderKey(page.from.linkedFrom ?? "")) return [trail, "copy"];
    const isSpent = all >= most("all") || (isIdle(news) && idle >= most("idle"));
    return isSpent || length >= mostLength ? [trail, "barren"] : [trail];
  }

  function enter(page: LinkingPage): void {
    const { id, from, links, html } = page;
    const added = addNew(page);
    const held = heldAmong(links);
    const found = countFetchable(added) + held.length;
    const source = trailOf(from.source);
    const isInStretch = source !== undefined && source.stretch !== from.source;
    // Most pages lead nowhere new, and as a find would change nothing, so they needn't be read.
    if (!html || (found === 0 && !(isInStretch && needsFind(source.stretch, from.depth)))) return;
    const contents = contentsOf(html, page);
    const news = newsIn(contents);
    const [trail, reason]: ReturnType<typeof judge> =
      news === "words" || !source
        ? [{ stretch: id, length: 0, depth: from.depth, links: contents.links }]
        : judge(page, news, source, contents.links);
    if (reason) hold(added, reason, trail.stretch);
    else {
      for (const target of held) letIn(target, from.depth + 1, id);
      if (trail.stretch !== id) spend(trail.stretch, found, isIdle(news));
    }
    if (found > 0) state.run("INSERT INTO trails VALUES (?, ?)", id, JSON.stringify(trail));
    // A page that leads on is no find by its figures or images alone, or an endless chain of such would feed itself.
    if (isInStretch && (news === "words" || (found === 0 && !isIdle(news)))) noteFind(source.stretch, from.depth);
  }

  return {
    enter,
    save() {
      for (const known of [phrases, items, figures]) known.save();
      for (const [id, stretch] of unsaved) {
        state.run("INSERT OR REPLACE INTO stretches VALUES (?, ?)", id, JSON.stringify(stretch));
      }
      unsaved.clear();
    },
  };
}
