// What a page's markup says that an element is for. Authors everywhere name their classes in much the same words.
// The main text's model is fitted to these roles, so fit it again after a change here.

/** Each pattern is tried on an element's `<tag>`, each class, id, role and itemprop, in lower case and parted into words. */
const PATTERNS = {
  articleTag: /<article>/,
  article: /<article>|<main>|\b(?:article|post|h?entry|story|main)\b/,
  articleBody:
    /\b(?:article|post|entry|story|news|blog|main|body|rich) ?(?:body|content|text)|\bcontent (?:body|text)|\bprose\b/,
  content: /content|\b(?:text|body|inhalt|contenu)\b/,
  navigation: /nav(?:\b|i|bar)|menu|crumb|\bpag(?:er|ination|ing)\b|\b(?:toc|skip|prev|previous|next|toolbar)\b/,
  header: /header|masthead|\b(?:head|banner|hero)\b/,
  footer: /footer|contentinfo|copyright|colophon|\b(?:foot|legal|disclaimer|disclosure)\b/,
  sidebar: /aside|side ?(?:bar|col)|complementary|\b(?:side|rail|secondary)\b/,
  widget: /widget|\b(?:module|box|panel)\b/,
  comments: /comment(?!ary)|omentar|ommentar|disqus|\b(?:respond|reply|replies|discussion)\b/,
  otherStories:
    /related|recommend|teaser|popular|trending|similar|\b(?:more|recent|latest|(?<!\b(?:h|author) )cards?|most|also|archives?)\b/,
  sharing: /shar(?:e|ing|iff)|social|\b(?:follow|print|likes?|rating|tools|actions)\b/,
  promotion:
    /advert|sponsor|promo|newsletter|subscri|sign ?up|paywall|donat|werbung|\b(?:ads?|cta|offer|login|register)\b/,
  overlay: /cookie|consent|gdpr|modal|pop ?up|overlay|dialog|\b(?:alert|notice|tooltip)\b/,
  byline: /byline|autor|author|\bbio\b|vcard|profile/,
  details: /meta|<time>|date\b|publish|posted|categor|\b(?:tags?|info|time|timestamp|topics?|keywords)\b/,
  caption: /caption|\b(?:credits?|legende?|cutline|bildunterschrift)\b/,
  media: /<figure>|galler|slide|carousel|\b(?:image|img|photo|picture|media|video)\b/,
  summary: /\b(?:lead|lede|intro|standfirst|summary|excerpt|abstract|dek|subtitle|subheadline|chapo)\b/,
  form: /<(?:form|label|button|fieldset)>|\b(?:form|search|btn|button)\b/,
  contact: /<address>|contact|kontakt/,
  quotation: /<blockquote>|tweet|\bquote\b/,
  code: /<pre>|<code>/,
};

export type Role = keyof typeof PATTERNS;
export const ROLES = Object.keys(PATTERNS) as Role[];

/** The roles of a story and its parts. */
export const STORY_ROLES: Role[] = ["articleTag", "article", "articleBody", "content", "summary", "quotation", "code"];

/** The roles of what surrounds a story or interrupts it. */
export const ASIDE_ROLES: Role[] = [
  "navigation",
  "footer",
  "sidebar",
  "comments",
  "otherStories",
  "sharing",
  "promotion",
  "overlay",
  "byline",
  "caption",
  "form",
];

/** Classes that tell a post's subject or settings, as `tag-social-media`, `has-sidebar` and `comments-open` do. */
const NO_ROLE =
  /^(?:tag|category|author|format|status|has|with|no)-(?!(?:bio|box|info|name|list|desc|link))|^comments?-(?:open|closed|enabled|disabled|allowed)$/;

/** `entry-date postMeta` as `entry date post meta`. */
export const wordsOfName = (name: string): string =>
  name.replace(/[^A-Za-z<>]+|(?<=[a-z])(?=[A-Z])/g, " ").toLowerCase();

/** The class of text that only a screen reader gives, as written or as words. */
export const FOR_SCREEN_READERS = /\b(?:sr[ -]only|screen[ -]reader|visually[ -]?hidden)/;

/** Names recur from page to page, and from site to site. */
const known = new Map<string, Role[]>();
const MAX_KNOWN = 20_000;

function rolesOfName(name: string): Role[] {
  let roles = known.get(name);
  if (!roles) {
    const words = NO_ROLE.test(name) ? "" : wordsOfName(name);
    roles = ROLES.filter((role) => PATTERNS[role].test(words));
    if (known.size >= MAX_KNOWN) known.clear();
    known.set(name, roles);
  }
  return roles;
}

/** The roles of a `<tag>`, or of the names in an attribute. */
export function rolesIn(names: string): Role[] {
  const roles: Role[] = [];
  for (const name of names.split(" ")) for (const role of rolesOfName(name)) roles.push(role);
  return roles;
}
