import { addLinks } from "./frontier.js";
import { linksAsJson } from "./page-reading.js";
import type { Rules } from "./rules.js";
import type { SiteJob } from "./site-job.js";
import { noteOf, type SiteState, setNote } from "./site-state.js";
import type { Tools } from "./tools.js";

const hasPassingFailures = (state: SiteState): boolean =>
  noteOf(state, "sitemap failed") !== undefined || state.one("SELECT 1 FROM pages WHERE passing") !== undefined;

async function addSitemaps(job: SiteJob, tools: Tools, state: SiteState, rules: Rules): Promise<void> {
  const { sitemapsOf } = await import("./sitemaps.js");
  const note = "INSERT OR IGNORE INTO urls (key, url, fate, detail) VALUES (?, ?, ?, ?)";
  for await (const sitemap of sitemapsOf(job, tools)) {
    const { url } = sitemap;
    // Under a key that no page has, so that it takes no page's place.
    const key = `sitemap ${url}`;
    if ("error" in sitemap) {
      state.run(note, key, url, "sitemap", sitemap.error.message);
      if (sitemap.error.passing) setNote(state, "sitemap failed", url);
      tools.onNotice?.(`The sitemap ${url} was not read: ${sitemap.error.message}`);
      continue;
    }
    state.run(note, key, url, "page", null);
    const source = state.one<{ id: number }>("SELECT id FROM urls WHERE key = ?", key)?.id ?? null;
    addLinks(state, linksAsJson(sitemap.pages.map(rules.link)), 0, source);
  }
}

/**
 * Enters the starts, unless an earlier run did. A page that works on a retry may be a shorter way to others, so a retry
 * starts over, and takes all that worked before from the collection.
 */
export async function seed(job: SiteJob, tools: Tools, state: SiteState, rules: Rules): Promise<void> {
  const starts = JSON.stringify(job.starts);
  const round = String(job.round);
  const stands = noteOf(state, "starts") === starts && (noteOf(state, "round") === round || !hasPassingFailures(state));
  if (!stands) {
    state.clear();
    addLinks(state, linksAsJson(job.starts.map(({ url }) => ({ key: rules.link(url).key, url }))), 0, null);
    if (job.plan.sitemap) await addSitemaps(job, tools, state, rules);
    setNote(state, "starts", starts);
  }
  if (noteOf(state, "round") !== round) setNote(state, "round", round);
  state.save();
}
