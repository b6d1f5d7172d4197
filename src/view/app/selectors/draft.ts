// What the user has built so far. The address holds it, so that a reload or a bookmark keeps it. The tab holds its latest
// state too, since the addresses that Back leads to have older ones.
import { amend, currentParams, type Params } from "../address.js";

const PARTS = ["fields", "each", "scope", "pages", "keep-going"] as const;
const MOST_KEPT = 20;

type DraftParts = Partial<Record<(typeof PARTS)[number], string>>;

interface KeptDraft {
  id: string;
  /** The page that was last worked on. */
  url: string;
  parts: DraftParts;
}

/** The newest first. */
const keptDrafts = (): KeptDraft[] => JSON.parse(sessionStorage.getItem("drafts") ?? "[]");

const partsIn = (params: Record<string, string | undefined>): DraftParts =>
  Object.fromEntries(PARTS.map((name) => [name, params[name] || undefined]));

function replace(old: string, ...drafts: KeptDraft[]): void {
  const others = keptDrafts().filter(({ id }) => id !== old);
  sessionStorage.setItem("drafts", JSON.stringify([...drafts, ...others].slice(0, MOST_KEPT)));
}

export function editDraft(change: DraftParts): void {
  const params = currentParams();
  const id = params.draft ?? crypto.randomUUID().slice(0, 8);
  replace(id, { id, url: params.url ?? "", parts: partsIn({ ...params, ...change }) });
  amend({ ...change, draft: id });
}

const [load] = performance.getEntriesByType("navigation") as PerformanceNavigationTiming[];
/** An address that the user opened, as from a bookmark, means the fields that it names. */
let opened = load?.type === "navigate" ? location.href : undefined;

/** What the address must say to hold the latest draft for its page. Undefined if it does. */
export function newerDraft(): Params | undefined {
  const params = currentParams();
  const { url = "", draft: id } = params;
  const parts = partsIn(params);
  if (opened === location.href && id) replace(id);
  opened = undefined;
  const covers = (draft: KeptDraft): boolean =>
    draft.url === url ||
    (draft.parts.scope === "prefix" ? url.startsWith(draft.parts.pages ?? " ") : draft.parts.pages === url);
  const kept = keptDrafts().find((draft) => (id ? draft.id === id : !parts.fields && !parts.scope && covers(draft)));
  const latest = kept && partsIn(kept.parts);
  return kept && JSON.stringify(latest) !== JSON.stringify(parts) ? { ...latest, draft: kept.id } : undefined;
}
