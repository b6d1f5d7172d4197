import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { capture, check, crawl, download, get, LoggedOutError, scrape } from "../../dist/index.js";
import { csv, pick, shell } from "../support/command.js";
import { scratchFolder } from "../support/folder.js";
import { all } from "../support/lists.js";
import { cookieFile, FORM, filesHolding, HTML, members, WALLS } from "../support/members.js";
import { site } from "../support/server.js";

const NAMES = ["1", "2", "3", "4", "5", "6", "7", "8"];
const PAGES = Object.fromEntries(NAMES.map((name) => [`/${name}`, `<h1>${name}</h1>`]));
const HOME = `<h1>Home</h1>${NAMES.map((name) => `<a href="/${name}">x</a>`).join("")}`;
const fields = { t: "h1" };
const urlsAt = ({ url }, names = NAMES) => names.map((name) => `${url}/${name}`);
const tableAt = (...parts) => csv(readFileSync(join(...parts)));
const as = (session) => ({ cookies: cookieFile(session), connections: 1, onFailure() {} });
const TOO_LATE = {
  "redirect home": (_, response, { path }) =>
    path === "/"
      ? response.writeHead(200, HTML).end(`<h1>Home</h1><aside>${FORM}</aside>`)
      : response.writeHead(302, { location: "/" }).end(),
  "status 403": (_, response) => response.writeHead(403, HTML).end("No"),
  "redirect to log out": (_, response) => response.writeHead(302, { location: "/logout" }).end(),
};

test.each(Object.entries({ ...WALLS, ...TOO_LATE }))(
  "scrape breaks off at a %s, and goes on whole after a new login",
  async (_, wall) => {
    const live = await members(PAGES, { old: 3, fresh: Infinity }, wall);
    const folder = scratchFolder();
    const run = (session) =>
      scrape(urlsAt(live), { ...as(session), fields, collection: folder }).writeTo(join(folder, "out.csv"), {
        resume: true,
      });
    await expect(run("old")).rejects.toThrow(LoggedOutError);
    expect(pick(tableAt(folder, "out.csv"), "t")).toEqual(["1", "2", "3"]);
    expect(filesHolding(folder, /sign in|\/login|\/gate/)).toEqual([]);
    if (wall !== TOO_LATE["status 403"] && wall !== TOO_LATE["redirect home"])
      await expect(run("old")).rejects.toThrow(LoggedOutError);
    await run("fresh");
    expect(pick(tableAt(folder, "out.csv"), "t", "error")).toEqual(NAMES.map((name) => [name, ""]));
  },
);

test.each(Object.entries({ ...WALLS, ...TOO_LATE }))(
  "crawl breaks off at a %s, and goes on whole after a new login",
  async (_, wall) => {
    const live = await members({ "/": HOME, ...PAGES }, { old: 4, fresh: Infinity }, wall);
    const dir = scratchFolder();
    const run = (session) => all(crawl(live.url, { ...as(session), fields, dir }));
    await expect(run("old")).rejects.toThrow(LoggedOutError);
    expect(pick(tableAt(dir, "pages.csv"), "error")).toEqual(["", "", "", ""]);
    expect(filesHolding(dir, /sign in|\/login|\/gate/)).toEqual([]);
    await run("fresh");
    expect(pick(tableAt(dir, "extracted.csv"), "t")).toEqual(["Home", ...NAMES]);
  },
);

test("a page whose address only sounds like a login's is no login page", async () => {
  const live = await members(PAGES, {});
  await expect(all(scrape(`${live.url}/docs/auth`, { ...as("old"), fields }))).rejects.toThrow(LoggedOutError);
});

test("a paywall that gives only the start of each article is a break-off too", async () => {
  const pages = Object.fromEntries(NAMES.map((name) => [`/${name}`, `<a href="/bye">Log out</a><h1>${name}</h1>`]));
  const live = await members(pages, { old: 2 }, (_, response) =>
    response.writeHead(200, HTML).end('<a href="/login">Log in</a><h1>Teaser</h1>'),
  );
  const output = join(scratchFolder(), "out.csv");
  await expect(scrape(urlsAt(live), { ...as("old"), fields }).writeTo(output)).rejects.toThrow(LoggedOutError);
  expect(pick(tableAt(output), "t")).toEqual(["1", "2"]);
});

test("so is a login box that appears on pages that had none, whatever stands beside it", async () => {
  const live = await members(PAGES, { old: 2 }, (_, response, { path }) =>
    response
      .writeHead(200, HTML)
      .end(`<h1>Excerpt of ${path}</h1><p>${"Words. ".repeat(300)}</p><input type="password">`),
  );
  const output = join(scratchFolder(), "out.csv");
  await expect(scrape(urlsAt(live), { ...as("old"), fields }).writeTo(output)).rejects.toThrow(LoggedOutError);
  expect(pick(tableAt(output), "t")).toEqual(["1", "2"]);
});

test("short pages with a login box, each with words of its own, keep their rows", async () => {
  const page = (name) =>
    `<h1>${name}</h1><p>What happened on day ${name} of the trial, in brief.</p><input type="password">`;
  const live = await site({ "/1": "<h1>1</h1>", "/2": page("2"), "/3": page("3") });
  const rows = await all(scrape(urlsAt(live, ["2", "1", "3"]), { ...as("any"), fields }));
  expect(pick(rows, "t")).toEqual(["2", "1", "3"]);
});

test("download, capture, check and get break off as well, and keep no form", async () => {
  const sessions = { old: 0, fresh: Infinity };
  const live = await members(PAGES, sessions, WALLS["form in place"]);
  const jobs = [
    (session, dir) => download(urlsAt(live), { ...as(session), dir }),
    (session, dir) => capture(urlsAt(live), { ...as(session), dir, tsa: "none" }),
    (session) => check(urlsAt(live), { ...as(session), mode: "live-only" }),
  ];
  for (const job of jobs) {
    sessions.old = 2;
    const dir = scratchFolder();
    await expect(all(job("old", dir))).rejects.toThrow(LoggedOutError);
    expect(filesHolding(dir, /sign in/)).toEqual([]);
    const rows = await all(job("fresh", dir));
    expect(rows.filter((row) => row.file || row.verdict === "ok")).toHaveLength(NAMES.length);
  }
  await expect(get(`${live.url}/1`, as("old")).writeTo(join(scratchFolder(), "1.html"))).rejects.toThrow(
    LoggedOutError,
  );
});

test("the command exits with 4, says how to go on, and refuses to resume as a stranger", async () => {
  const live = await members(PAGES, { old: 3 });
  const { run } = shell();
  const command = ["scrape", ...urlsAt(live), "-f", "t=h1", "-o", "out.csv", "--resume"];
  const stopped = await run([...command, "--cookies", cookieFile("old")]);
  expect(stopped.code, stopped.stderr).toBe(4);
  expect(stopped.stderr).toMatch(/asks for a login.*Log in again.*--resume/);
  const refused = await run(command);
  expect(refused.code).toBe(2);
  expect(refused.stderr).toContain("was begun with --header or --cookies");
});

test("a crawl or download that had credentials is not continued without them, nor the other way round", async () => {
  const live = await members({ "/": HOME, ...PAGES }, { good: Infinity }, (_, response) =>
    response.writeHead(200, HTML).end("<h1>Open</h1>"),
  );
  for (const job of [crawl, download]) {
    const dir = scratchFolder();
    await all(job(live.url, { ...as("good"), dir }));
    await expect(all(job(live.url, { dir }))).rejects.toThrow("Give them again");
  }
  const [crawled, downloaded, output] = [scratchFolder(), scratchFolder(), join(scratchFolder(), "out.csv")];
  await all(crawl(live.url, { dir: crawled }));
  await expect(all(crawl(live.url, { ...as("good"), dir: crawled }))).rejects.toThrow("Leave them out");
  await scrape(live.url, { fields }).writeTo(output);
  await expect(scrape(live.url, { ...as("good"), fields }).writeTo(output, { resume: true })).rejects.toThrow(
    "Leave them out",
  );
  await all(download(live.url, { dir: downloaded }));
  const [row] = await all(download(live.url, { ...as("good"), dir: downloaded }));
  expect(readFileSync(join(downloaded, row.file), "utf8")).toBe(HOME);
});

test("a cookie file for another site is named, and gives no row of the form", async () => {
  const live = await members(PAGES, {});
  const notices = [];
  const cookies = cookieFile(["a.example\tFALSE\t/\tFALSE\t0\ts\tx"]);
  const rows = scrape(urlsAt(live), { cookies, fields, onNotice: (text) => notices.push(text) });
  await expect(rows.next()).rejects.toThrow(LoggedOutError);
  expect(notices).toEqual([expect.stringContaining("no cookie for any live input")]);
});

const { "form that doesn't say so": _, ...PLAIN_WALLS } = WALLS;
test.each(Object.entries({ ...PLAIN_WALLS, "status 403": { status: 403, body: FORM } }))(
  "one page behind a %s fails alone, wherever it stands",
  async (_, closed) => {
    const live = await members(
      { "/": `<a href="/admin">x</a>${HOME}`, ...PAGES, "/admin": closed },
      { good: Infinity },
    );
    const rows = await all(scrape(urlsAt(live, ["admin", "1", "admin", "2", "admin"]), { ...as("good"), fields }));
    expect(pick(rows, "t")).toEqual([null, "1", null, "2", null]);
    expect(rows[0].error).toMatch(/login|403/);
    const crawled = await all(crawl(live.url, { ...as("good"), dir: scratchFolder() }));
    expect(crawled).toHaveLength(10);
    expect(
      pick(
        crawled.filter(({ error }) => error),
        "url",
      ),
    ).toEqual([`${live.url}/admin`]);
    const [checked] = await all(check(urlsAt(live, ["admin", "1"]), { ...as("good"), mode: "live-only" }));
    expect(checked.verdict).toBe("blocked");
  },
);

test("a closed section stops a run once, and a resumed run goes past it", async () => {
  const closed = Object.fromEntries(["3", "4", "5", "6"].map((name) => [`/${name}`, WALLS.redirect]));
  const live = await members({ ...PAGES, ...closed }, { good: Infinity });
  const output = join(scratchFolder(), "out.csv");
  const run = () => scrape(urlsAt(live), { ...as("good"), fields }).writeTo(output, { resume: true });
  await expect(run()).rejects.toThrow("though it still gives others");
  for (const _ of [1, 2]) await run();
  expect(pick(tableAt(output), "t")).toEqual(["1", "2", "", "", "", "", "7", "8"]);
});

test("a login box in the margin, and the login page when it is asked for, are pages like any other", async () => {
  const box = '<aside><form><input type="password"><button>Log in</button></form></aside>';
  const live = await site({ "/1": `${box}<h1>1</h1>`, "/2": `${box}<h1>2</h1>`, "/login": FORM });
  const rows = await all(scrape(urlsAt(live, ["1", "2", "login"]), { ...as("any"), fields }));
  expect(pick(rows, "t")).toEqual(["1", "2", "Please sign in"]);
  expect(live.requests).toHaveLength(3);
});

/** An ordinary site, where all that is closed stands in a row. */
function openSite() {
  const closed = { "/account": WALLS.redirect, "/orders": WALLS["form in place"], "/feed": WALLS["status 401"] };
  const pages = { ...closed, "/api": { status: 401 }, "/admin": { status: 403 }, "/login": FORM, ...PAGES };
  const paths = [...Object.keys(pages), "/newsletter/abmelden"];
  const home = `<h1>Home</h1>${paths.map((path) => `<a href="${path}">x</a>`).join("")}`;
  return site({ ...pages, "/": home, "/login?next=/account": FORM, "/newsletter/abmelden": "<h1>Bye</h1>" }).then(
    (live) => ({ live, urls: [...paths, "/"].map((path) => live.url + path) }),
  );
}

test("a header that any browser sends is no login: every job gives the rows and requests that it gives without", async () => {
  const { live, urls } = await openSite();
  const jobs = [
    (options) => scrape(urls, { ...options, fields }),
    (options) => crawl(live.url, { ...options, dir: scratchFolder() }),
    (options) => download(urls, { ...options, dir: scratchFolder() }),
    (options) => check(urls, options),
  ];
  for (const job of jobs) {
    const run = async (header?) => {
      const rows = await all(job({ header, mode: "live-only", connections: 1, onFailure() {} }));
      const asked = live.requests.splice(0).length;
      return { asked, rows: pick(rows, "url", "status", "t", "verdict", "error") };
    };
    expect(await run(["Accept-Language: de", "Referer: https://a.example/"])).toEqual(await run());
  }
});

test("closed pages fail alone while nothing shows that a header of an unknown name is a login", async () => {
  const { live, urls } = await openSite();
  const options = { header: "X-Study: 12", fields, onFailure() {} };
  const rows = await all(scrape([`${live.url}/1`, ...urls], options));
  expect(pick(rows, "t").slice(0, 7)).toEqual(["1", null, null, null, null, null, "Please sign in"]);
  expect(await all(crawl(live.url, { ...options, dir: scratchFolder() }))).toHaveLength(urls.length - 1);
  const keyed = scrape([`${live.url}/1`, ...urls], { ...options, header: "X-Api-Key: old" });
  await expect(all(keyed)).rejects.toThrow(/has ended.*closed to you anyway, leave them out/);
});

test("such a header breaks a run off once it stops opening a page", async () => {
  let left = 2;
  const gated = (request, response) =>
    request.headers["x-club"] && left-- > 0
      ? response.writeHead(200, HTML).end("<h1>In</h1>")
      : WALLS["form in place"](request, response);
  const live = await site({ "/": HOME, ...Object.fromEntries(NAMES.map((name) => [`/${name}`, gated])) });
  const rows = crawl(live.url, { header: "X-Club: 1", connections: 1, dir: scratchFolder() });
  await expect(all(rows)).rejects.toThrow(LoggedOutError);
});

test("a crawl with credentials follows no log-out link: by address or text, from a sitemap, a redirect or an image", async () => {
  const links =
    '<a href="/go">x</a><a href="/go2">x</a><a href="/user?do=logout">x</a><a href="/bye">Abmelden</a><img src="/signout">';
  const pages = {
    "/": `${links}<a href="/1">x</a>`,
    "/1": '<a href="/bye">x</a><a href="/ciao">Esci</a><a href="/2">x</a>',
    "/2": '<a href="/ciao">x</a>',
    "/go": { status: 302, headers: { location: "/bye" } },
    "/go2": { status: 302, headers: { location: "/deconnexion" } },
  };
  const live = await members(pages, { good: Infinity });
  pages["/sitemap.xml"] =
    `<urlset>${["bye", "logoff", "1"].map((name) => `<url><loc>${live.url}/${name}</loc></url>`).join("")}</urlset>`;
  const dir = scratchFolder();
  const options = { cookies: cookieFile("good"), sitemap: true, assets: true, dir };
  await all(crawl(live.url, { ...options, maxPages: 2 }));
  const rows = await all(crawl(live.url, options));
  expect(pick(rows, "url")).toEqual(urlsAt(live, ["", "1", "2"]));
  expect(new Set(pick(live.requests, "path"))).toEqual(new Set([...Object.keys(pages), "/robots.txt"]));
  const skipped = tableAt(dir, "skipped.csv").filter(({ reason }) => reason === "log-out link");
  expect(pick(skipped, "url").sort()).toEqual(urlsAt(live, ["bye", "ciao", "deconnexion", "logoff", "user?do=logout"]));
});

test("a table's link to a log-out address is not followed either", async () => {
  const live = await members(PAGES, { good: Infinity });
  const targets = urlsAt(live, ["logout", "1"]).map((target) => ({ source: live.url, target }));
  const rows = await all(scrape(targets, { ...as("good"), fields }));
  expect(pick(rows, "t", "error")).toEqual([
    [null, expect.stringContaining("logs out")],
    ["1", null],
  ]);
  expect(pick(live.requests, "path")).toEqual(["/1"]);
});
