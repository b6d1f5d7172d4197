// --render in the jobs that take it, and in the command.
import { existsSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { links, scrape, search } from "../../../dist/index.js";
import { pick, shell } from "../../support/command.js";
import { scratchFolder } from "../../support/folder.js";
import { all, times } from "../../support/lists.js";
import { lines, pdf } from "../../support/pdf.js";
import { redisServer, startWorker } from "../../support/redis.js";
import { serve, site } from "../../support/server.js";
import { until } from "../../support/time.js";
import { warc } from "../../support/warc.js";
import { wayback } from "../../support/wayback.js";
import { app, json, typed } from "./drawn.js";

const SITE = "http://app.example";
const FIELD = ["-f", "t=output"];
const options = { render: true, fields: { t: "output" }, keepGoing: true, onFailure() {} };
const scraped = (inputs, more = {}) => all(scrape(inputs, { ...options, ...more }));
const NEWS = app(
  "show(await get('/d') + ' in ' + new Date().getFullYear()); out.append(Object.assign(document.createElement('a'), { href: '/about', text: 'About' }))",
);

/** The processes whose command line names this folder. */
const processesIn = (folder: string) =>
  readdirSync("/proc").filter((pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, "utf8").includes(folder);
    } catch {
      return false;
    }
  });

test("scrape reads pages in their encodings, by their fragments, and with their elements nested as scripts left them", async () => {
  const cyrillic = (head: string) =>
    Buffer.from(`${head}<p></p><script>document.write("<output>\xcf\xf0\xe8\xe2\xe5\xf2</output>")</script>`, "latin1");
  const nested = `out.innerHTML = "<p><output></output></p>"; out.querySelector("output").append(Object.assign(document.createElement("div"), { textContent: "nested" }))`;
  const { url } = await site({
    "/meta": typed("text/html", cyrillic('<meta charset="windows-1251">')),
    "/header": typed("text/html; charset=windows-1251", cyrillic("")),
    "/wrong": typed("text/html; charset=utf-8", cyrillic("")),
    "/xhtml": typed("application/xhtml+xml", `<html><script src="data:,"/><p>&nbsp;<br>${app("show('xhtml')")}`),
    "/app": app("show(location.hash)"),
    "/nested": app(nested),
    "/empty": '<div id="root"></div><script></script>',
    "/a.pdf": typed("application/pdf", pdf([lines(["A report"])])),
  });
  const rows = await scraped(
    ["meta", "header", "wrong", "xhtml", "app#/one", "app#/two", "nested", "empty", "a.pdf"].map(
      (path) => `${url}/${path}`,
    ),
  );
  expect(pick(rows, "t", "error")).toEqual([
    ["Привет", null],
    ["Привет", null],
    [expect.stringContaining("\uFFFD"), expect.stringContaining("--encoding")],
    ["xhtml", null],
    ["#/one", null],
    ["#/two", null],
    ["nested", null],
    [null, expect.stringContaining("though its scripts have run")],
    [null, expect.stringContaining("not an HTML page")],
  ]);
  expect(rows[4].url).toBe(`${url}/app#/one`);
  expect(pick(await scraped(`${url}/wrong`, { encoding: "windows-1251" }), "t")).toEqual(["Привет"]);
});

test("links and search read what scripts drew, and search still reads a PDF", async () => {
  const { url } = await site({
    "/": NEWS,
    "/d": "Elections",
    "/to-pdf": "<script>location = '/a.pdf'</script>",
    "/a.pdf": typed("application/pdf", pdf([lines(["Elections on paper"])])),
  });
  expect(pick(await all(links(url, { render: true })), "target")).toEqual([`${url}/about`]);
  expect(
    pick(await all(search([url, `${url}/a.pdf`, `${url}/to-pdf`], { render: true, term: "elections" })), "url"),
  ).toEqual([`${url}/`, `${url}/a.pdf`, `${url}/a.pdf`]);
});

test("an app's views are pages of their own to --unique and --changes, in each period", async () => {
  const archive = await wayback(
    ["2016", "2017"].map((year) => ({
      url: `${SITE}/`,
      timestamp: `${year}0601000000`,
      body: app("show(location.hash)"),
    })),
  );
  const range = { archive: archive.address, from: "2016", to: "2017", per: "year", unique: true, changes: true };
  expect(pick(await scraped([`${SITE}/#/one`, `${SITE}/#/two`], range), "url", "date", "t")).toEqual([
    [`${SITE}/#/one`, "2016-06-01T00:00:00Z", "#/one"],
    [`${SITE}/#/two`, "2016-06-01T00:00:00Z", "#/two"],
  ]);
});

test("a panel follows a link that a script drew, in each period", async () => {
  const archive = await wayback(
    ["2016", "2018"].flatMap((year) =>
      Object.entries({ "/": NEWS, "/about": NEWS, "/d": `News of ${year}` }).map(([path, body]) => ({
        url: SITE + path,
        timestamp: `${year}0601000000`,
        body,
      })),
    ),
  );
  const rows = await scraped(SITE, {
    archive: archive.address,
    panel: true,
    from: "2016",
    to: "2018",
    per: "year",
    via: "About",
  });
  expect(pick(rows, "period", "url", "t")).toEqual([
    ["2016", `${SITE}/about`, "News of 2016 in 2016"],
    ["2017", `${SITE}/`, null],
    ["2018", `${SITE}/about`, "News of 2018 in 2018"],
  ]);
});

function harvest(sh) {
  for (const folder of ["harvest/pages", "harvest/data"]) mkdirSync(sh.path(folder), { recursive: true });
  sh.write(
    "harvest/pages/a.warc",
    warc([
      ...times(4, (n) => ({ url: `${SITE}/${n}`, body: NEWS })),
      { url: `${SITE}/lacking`, body: app("get('/lost')") },
    ]),
  );
  sh.write(
    "harvest/data/b.warc",
    warc([{ url: `${SITE}/d`, body: "Kept", headers: { "Content-Type": "text/plain" } }]),
  );
}

test("a folder's records are drawn from that folder alone, the same in shards and by a worker", async () => {
  const archive = await wayback([{ url: `${SITE}/lost`, timestamp: "20160906092450" }]);
  const sh = shell(archive.env);
  harvest(sh);
  const command = ["scrape", "harvest", "--render", ...FIELD];
  const rows = await sh.rows(command, { code: 3 });
  expect(pick(rows, "t", "error")).toEqual([
    ...times(4, () => ["Kept in 2016", ""]),
    ["", expect.stringContaining("/lost")],
  ]);
  expect(archive.requests).toEqual([]);

  const shards = [];
  for (const shard of ["1/2", "2/2"]) shards.push(...(await scraped(sh.path("harvest"), { shard })));
  expect(pick(shards, "url", "t").sort()).toEqual(rows.map(({ url, t }) => [url, t || null]));

  const { url: queue } = await redisServer();
  await startWorker(sh, queue);
  // Only the workers need a browser.
  expect(await sh.rows([...command, "--queue", queue], { code: 3, env: { BACKTRAWL_BROWSER: "none" } })).toEqual(rows);
});

test("a public page's requests to a private address are refused, and the browser uses no proxy of its own", async () => {
  const inner = await site({});
  const page = app(
    `for (const url of ["${inner.url}/a", "/moved"]) show(await get(url, { mode: "cors" }).catch(() => "refused"));
    new Worker(URL.createObjectURL(new Blob(["fetch('${inner.url}/w')"]))); new WebSocket("ws://public.example/socket"); location = "${inner.url}/page"`,
    `<iframe src="${inner.url}/f"></iframe><script src="${inner.url}/s.js"></script><link rel="preconnect" href="https://other.example">`,
  );
  const proxy = await serve(({ url }, response) =>
    url?.endsWith("/moved")
      ? response.writeHead(302, { location: `${inner.url}/m` }).end()
      : response.writeHead(200, { "content-type": "text/html" }).end(page),
  );
  const sh = shell({ http_proxy: proxy.url, https_proxy: proxy.url, all_proxy: proxy.url, no_proxy: "127.0.0.1" });
  const rows = await sh.rows(["scrape", "http://public.example/", "--render", "--delay", "0", ...FIELD], { code: 3 });
  expect(pick(rows, "t", "error")).toEqual([["refused refused", expect.stringContaining("private address")]]);
  expect(inner.requests).toEqual([]);
  expect(new Set(proxy.requests.map(({ headers }) => headers["user-agent"]?.slice(0, 9)))).toEqual(
    new Set(["backtrawl"]),
  );
});

test.each(["SIGINT", "SIGKILL"] as const)(
  "%s leaves no browser and no profile, and the run resumes",
  async (signal) => {
    let isHeld = true;
    const { url, requests } = await site({
      "/": app("show(await get('/d'))"),
      "/loops": (_, response) => response.end(`<html>${app(isHeld ? "await get('/looping'); for (;;);" : "show(2)")}`),
      "/d": json(1),
    });
    const temporary = scratchFolder();
    const sh = shell({ TMPDIR: temporary });
    const command = ["scrape", url, `${url}/loops`, ...FIELD, "-o", "out.csv", "--resume"];
    await sh
      .start([...command, "--render"])
      .stopWhen(() => requests.some(({ path }) => path === "/looping") && existsSync(sh.path("out.csv")), signal);
    await until(() => processesIn(temporary).length === 0);
    expect(readdirSync(temporary)).toEqual([]);

    isHeld = false;
    expect((await sh.run(command)).stderr).toMatch(/can't be resumed: for render/);
    expect((await sh.run([...command, "--render"])).code).toBe(0);
    expect(pick(sh.table("out.csv"), "t")).toEqual(["1", "2"]);
    expect(readdirSync(temporary)).toEqual([]);
  },
);

test("--resume draws a page again whose data had failed for the moment", async () => {
  const pages = { "/": app("show(await get('/d'))"), "/d": { status: 503 } as object };
  const { url } = await site(pages);
  const sh = shell();
  const command = ["scrape", url, "--render", ...FIELD, "-o", "out.csv", "--resume"];
  await sh.run(command);
  expect(pick(sh.table("out.csv"), "error")).toEqual([expect.stringContaining("503")]);
  pages["/d"] = json(1);
  await sh.run(command);
  expect(pick(sh.table("out.csv"), "t", "error")).toEqual([["1", ""]]);
});

test("a browser that dies is started again", async () => {
  const temporary = scratchFolder();
  let isFirst = true;
  const { url } = await site({
    "/": app("show(await get('/d'))"),
    "/d": (_, response) => {
      // These are the processes of the browser that the command below has started.
      const isBrowser = (pid) =>
        /^(?!.*--type=).*--remote-debugging-pipe/s.test(readFileSync(`/proc/${pid}/cmdline`, "utf8"));
      if (isFirst) for (const pid of processesIn(temporary).filter(isBrowser)) process.kill(Number(pid), "SIGKILL");
      isFirst = false;
      response.end("done");
    },
  });
  expect(pick(await shell({ TMPDIR: temporary }).rows(["scrape", url, "--render", ...FIELD]), "t")).toEqual(["done"]);
  await until(() => processesIn(temporary).length === 0);
});
