import { type ByHost, entryFor } from "./list.js";
import builtIn from "./platforms.json" with { type: "json" };

/** What a link to a platform leads to. `other` is the rest, such as a home page or a short link. */
export type LinkType = "profile" | "post" | "share" | "widget" | "other";

/** An entry of platforms.json. Patterns see a path with its query, and their first group that matches is the account. */
interface PlatformEntry extends Partial<Record<Exclude<LinkType, "other">, string>> {
  hosts: string[];
  /** Hosts of short links, whose paths are codes. */
  short?: string[];
  /** Whether accounts have hosts of their own, as in jan.hyves.nl. */
  subdomains?: boolean;
  /** Words that stand where an account's name would. */
  reserved?: string[];
}

interface AccountRules {
  patterns: [LinkType, RegExp][];
  subdomains: boolean;
  reserved: Set<string>;
}

const ANY_PLATFORM = {
  share: String.raw`^/(?:shar(?:e|er|ing)|submit|intent/(?!user|follow)\w+)(?:[/?]|\.php|$)`,
  widget: "^/(?:embed|widgets?|plugins)(?:[/?]|$)",
  profile: "^/@(@NAME)@END",
  post: "^/@(@NAME)/.",
};
const RESERVED =
  "about account contact developers download explore help home intent jobs legal login logout policies policy privacy register search settings signin signup support tags terms tos";
/** Subdomains that serve the main site, such as `m` or `nl-nl`. */
const FRONT = /^(?:www\d?\.?)?(?:|m|mobile|web|touch|old|new|secure|profiles?|[a-z]{2}(?:-[a-z]{2})?)$/;
/** Subdomains that are the platform's own services, and no account. */
const SERVICE =
  /(?:^|\.)(?:|www|m|secure|about|api|apps|assets|badges?|blog|business|cache\d*|cdn|connect|dev|developers?|docs|help|images?|img\d*|l|media|pics|platform|player|search|static|status|support|widgets?)$/;
const FILE = /\.(?:php|aspx?|html?|cfm|jsp|js|css|swf|gif|png|jpe?g|ico|xml|txt)$/;

function rulesOf(entry: Omit<PlatformEntry, "hosts">): AccountRules {
  const compiled = (pattern: string): RegExp =>
    new RegExp(pattern.replaceAll("@NAME", String.raw`[\w.%-]+`).replaceAll("@END", "/?(?:[?]|$)"), "i");
  return {
    patterns: (["share", "widget", "profile", "post"] as const).flatMap((type) =>
      [entry[type], ANY_PLATFORM[type]].flatMap((pattern): AccountRules["patterns"] =>
        pattern ? [[type, compiled(pattern)]] : [],
      ),
    ),
    subdomains: entry.subdomains ?? false,
    reserved: new Set([...RESERVED.split(" "), ...(entry.reserved ?? [])]),
  };
}

const UNKNOWN = rulesOf({});
const RULES: ByHost<AccountRules> = new Map(
  (builtIn as PlatformEntry[]).flatMap((entry) => {
    const rules = rulesOf(entry);
    const opaque = { ...UNKNOWN, patterns: [] };
    return [
      ...entry.hosts.map((host) => [host, rules] as const),
      ...(entry.short ?? []).map((host): [string, AccountRules] => [host, opaque]),
    ];
  }),
);

/** One spelling for each account. Only YouTube's channel IDs depend on their letter case. */
function accountName(text: string): string {
  const name = new URLSearchParams(`=${text.replace(/[+&]/g, encodeURIComponent)}`).get("") ?? text;
  return /^UC[\w-]{22}$/.test(name) ? name : name.toLowerCase();
}

/** Around 2010, Twitter, Facebook and Orkut kept the page in the fragment: `#!/jan`, `#/jan`, `/Main#Profile?uid=1`. */
function pathOf({ pathname, search, hash }: URL): string {
  const inFragment = /#!\/|^\/(?:home\.php)?#[!/]|^\/Main#./.test(pathname + hash);
  return inFragment ? hash.replace(/^#!?\/?/, "/") : pathname + search;
}

/** What the link leads to, and whose it is where the address says so. */
export function accountOf(url: URL, kind: string | null): { type: LinkType; account: string | null } {
  if (kind === "embed") return { type: "widget", account: null };
  const { entry: rules = UNKNOWN, subdomain = "" } = entryFor(RULES, url.hostname.replace(/\.$/, "")) ?? {};
  const path = pathOf(url);
  const onFront = FRONT.test(subdomain);
  for (const [type, pattern] of rules.patterns) {
    const [whole, ...groups] = pattern.exec(path) ?? [];
    if (whole === undefined) continue;
    if (type === "share" || type === "widget") return { type, account: null };
    const name = groups.find(Boolean);
    const account = name === undefined ? null : accountName(name);
    if (onFront && !(account && (rules.reserved.has(account) || FILE.test(account)))) return { type, account };
  }
  if (rules.subdomains && !SERVICE.test(subdomain)) {
    return { type: url.pathname === "/" ? "profile" : "post", account: subdomain.replace(/^www\./, "") };
  }
  return { type: "other", account: null };
}
