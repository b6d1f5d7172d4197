// Flags that several commands share, each described once. Defaults belong to the jobs, and are only named here.

/**
 * A flag's value is one text, unless it is a `number`. The values of a `repeated` flag add up, and a second value for
 * any other is wrong usage. A `required` flag must be given.
 */
export type Flag = [term: string, help: string, kind?: "number" | "repeated" | "required"];

/** Flags by their heading in the help. */
export type FlagGroups = Record<string, Flag[]>;

export const CONNECTIONS: Flag = [
  "--connections <n>",
  "requests at once (default: 16; 2 to one public site, 4 to a server of WARC files)",
  "number",
];
export const DELAY: Flag = [
  "--delay <seconds>",
  "the pause between requests to one host (default: 0.25 if public, else 0)",
  "number",
];

export const IGNORE_CASE: Flag = ["-i, --ignore-case", "let regular expressions match in any letter case"];

export const CONTAINING: Flag = [
  "--containing <term>",
  "only pages that show this word or phrase, as search finds it; if repeated, any of them",
  "repeated",
];

export const ENCODING: Flag = ["--encoding <name>", "read pages in this encoding, whatever they declare"];

/** For the commands that count links. */
export const LINK_COUNTS: Flag[] = [
  ["--by <period>", "day, week, month, quarter or year, by harvest_start or else date (default: one period)"],
  ["--kind <kind>", "count only anchor or only embed"],
];

/** Every command shows the ones that it takes in this order. */
export const SHARED_FLAGS = {
  Fields: {
    field: [
      "-f, --field <name=selector>",
      "a column, by CSS or XPath; the same name again is an alternative",
      "repeated",
    ],
    each: ["--each <selector>", "a row per match of this, with the fields looked up inside it"],
    split: ["--split", "a row per match of the fields, whose counts must agree"],
    join: ["--join <text>", "put this between a field's matches (default: a space)"],
    drop: ["--drop <selector>", "take these elements out of the page first", "repeated"],
    html: ["--html", "give the matches' HTML instead of their text"],
    article: ["--article", "add title, author, published, text and language; scrape reads PDF and text too"],
    optional: ["--optional <name>", "a field that a page may lack", "repeated"],
    encoding: ENCODING,
    recipe: ["--recipe <file>", "read options from a JSON file; an option given here replaces the file's"],
  },
  Dates: {
    from: ["--from <date>", "the first date, in UTC: 2020, 2020-10, 2020-10-01 or ISO 8601"],
    to: ["--to <date>", "the last date, included whole"],
    per: [
      "--per <period>",
      "one capture of a URL per day, week, month, quarter or year, or all (default: day; in files, all)",
    ],
    pick: ["--pick <which>", "with --per: a period's first (default), middle or last capture"],
    at: ["--at <date>", "read the good capture nearest this date"],
    atColumn: ["--at-column <name>", "take each row's own --at from this column"],
    within: ["--within <span>", "how far from its date a capture may lie: 12h, 30d (default), any"],
  },
  Inputs: {
    scope: ["--scope <scope>", "what a URL stands for: exact (default), prefix, host or domain"],
    column: ["--column <name>", "a table's column of inputs (default: memento, warc, target or url)"],
    carry: ["--carry <names>", "columns to copy from a table to the output", "repeated"],
    via: [
      "--via <regex>",
      "read instead the page's link with this text, or else address; repeat for more hops",
      "repeated",
    ],
    originals: [
      "--originals <folder>",
      "also look in this folder or file, which may lie on a server, for the originals of revisit records",
      "repeated",
    ],
    threads: ["--threads <n>", "threads that read pages (default: one per core, up to 8)", "number"],
  },
  Network: {
    archive: [
      "--archive <archive>",
      "wayback (default), commoncrawl, arquivo or another name, an address, a folder or a file; several are tried in order",
      "repeated",
    ],
    mode: ["--mode <mode>", "for a URL with no date: fallback (default), archive-first, archive-only or live-only"],
    collection: ["--collection <folder>", "keep all that is read here (default: mementos only, in the cache)"],
    offline: ["--offline", "use no network, and read only --collection and the cache"],
    rate: ["--rate <n>", "captures to fetch a minute (default: at most 480 from a public archive)", "number"],
    connections: CONNECTIONS,
    delay: DELAY,
    timeout: ["--timeout <seconds>", "how long one request may take", "number"],
    userAgent: ["--user-agent <text>", "what to tell servers about this client"],
    insecure: ["--insecure", "read live sites whose certificate is bad; archives are always checked"],
  },
  Browser: {
    render: ["--render", "read each page as your Chrome, Chromium or Edge shows it, after its scripts have run"],
    waitFor: ["--wait-for <selector>", "with --render: read a page as soon as this CSS or XPath matches"],
    scroll: ["--scroll <n>", "with --render: scroll to the end up to so many times, to load more", "number"],
    assets: ["--assets", "with --render: also fetch the images, fonts and media that pages need"],
  },
  Login: {
    header: [
      "-H, --header <line>",
      "send 'Name: value' to the origins of URL arguments and of a url column, and to no others",
      "repeated",
    ],
    cookies: ["--cookies <file>", "send the cookies in this file, from backtrawl login or a browser's export"],
  },
  "Several machines": {
    queue: ["--queue <address>", "hand the work to `backtrawl worker`s, through redis://host:port"],
    queueFolder: ["--queue-folder <folder>", "a folder that all workers can reach (default: the output's folder)"],
    shard: ["--shard <k/n>", "do share K of N, from 1/N to N/N, at 1/N of the rate"],
  },
  Output: {
    output: ["-o, --output <file>", "write here, in the format of its extension (default: the screen or a pipe)"],
    format: ["--format <format>", "csv (default), tsv, jsonl or parquet"],
    force: ["--force", "replace an existing file"],
    resume: ["--resume", "continue the file, and try temporary failures again"],
    exact: ["--exact", "put no ' before text that a spreadsheet would run"],
    quiet: ["-q, --quiet", "show failures only, with no progress or summary"],
    /** For a file that is written whole or not at all. A stopped run leaves none, so `--resume` starts one. */
    restart: ["--resume", "start the file again, if a stopped run left none"],
    /** For a command whose folder remembers how far it got. */
    goOn: ["--resume", "go on after a stop, as the same command does without it"],
  },
} satisfies Record<string, Record<string, Flag>>;

type SharedGroups = typeof SHARED_FLAGS;
export type SharedFlag = { [Heading in keyof SharedGroups]: keyof SharedGroups[Heading] }[keyof SharedGroups];

export const FIELDS: SharedFlag[] = [
  "field",
  "each",
  "split",
  "join",
  "drop",
  "html",
  "article",
  "optional",
  "encoding",
  "recipe",
];
export const ARCHIVE: SharedFlag[] = ["archive", "rate", "timeout", "userAgent"];
const KEEPING: SharedFlag[] = ["collection", "offline"];
export const LOGIN: SharedFlag[] = ["header", "cookies"];
export const LISTING: SharedFlag[] = ["from", "to", "scope", "column", "carry", "originals", ...ARCHIVE, ...KEEPING];
/** What goes with any command that reads pages from any input. */
export const READING: SharedFlag[] = [
  ...LISTING,
  "per",
  "pick",
  "at",
  "atColumn",
  "within",
  "threads",
  "mode",
  "connections",
  "delay",
  "insecure",
  ...LOGIN,
];
export const BROWSER: SharedFlag[] = ["render", "waitFor", "scroll"];
export const CLUSTER: SharedFlag[] = ["queue", "queueFolder", "shard"];
export const OUTPUT: SharedFlag[] = ["output", "format", "force", "exact", "quiet"];

/** The help for an argument that takes any input. */
export const INPUTS =
  "URLs, mementos, WARC, ARC or WACZ files (here or on a server), folders, tables of these, or - for a pipe";

// For capture, seal, verify and publish.
export const CA: Flag = ["--ca <file>", "also trust this root, beside FreeTSA's and Node's", "repeated"];
export const TSA: Flag = [
  "--tsa <url>",
  "a timestamp authority, or none; if repeated, each gives a timestamp (default: FreeTSA)",
  "repeated",
];
export const UPLOADS: FlagGroups = {
  Uploads: [
    ["--item <id>", "upload to this archive.org item, which is public (needs IA_S3_ACCESS_KEY, IA_S3_SECRET_KEY)"],
    ["--meta <key=value>", "metadata for a new item, such as title, creator or licenseurl", "repeated"],
    ["--upload <services>", "wayback (Save Page Now), rmorie (needs MORIE_ARCHIVE_KEY) or both", "repeated"],
    ["--reason <text>", "why the files are kept; rmorie needs 20 characters"],
    ["--visibility <who>", "at rmorie: public (default) or private; public also lets private files go anywhere"],
    ["--archive <address>", "another Wayback Machine, at an address that ends in /web"],
    ["--rate <n>", "requests a minute to Save Page Now (default: 6)", "number"],
  ],
  Network: [["--timeout <seconds>", "how long one download or upload may take (default: 600)", "number"]],
};
