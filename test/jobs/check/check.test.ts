import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { check, save } from "../../../dist/index.js";
import { csv, pick, shell } from "../../support/command.js";
import { KEYS, savePageNow } from "../../support/depositories.js";
import { scratchFolder } from "../../support/folder.js";
import { all, times } from "../../support/lists.js";
import { lines, pdf } from "../../support/pdf.js";
import { deadAddress, serve, site } from "../../support/server.js";
import { until } from "../../support/time.js";
import { warc } from "../../support/warc.js";
import { wayback } from "../../support/wayback.js";

const STORY =
  "The committee heard eleven witnesses on the flooding of the lower town, and found that the pumps had not been serviced.";
const OTHER = "This domain is for sale. Make an offer today and get free hosting for a whole year, with mail.";
const HTML = { "content-type": "text/html" };
const LIVE = { mode: "live-only" } as const;
const to = (location) => ({ status: 302, headers: { location } });
const typed = (type, body) => ({ headers: { "content-type": type }, body });
const held = (url, timestamp, body = STORY) => ({ url, timestamp, body });

/** The verdict on each of these paths. */
async function verdictsOf(base, paths, options: object = LIVE) {
  const rows = await all(
    check(
      paths.map((path) => base + path),
      options,
    ),
  );
  return Object.fromEntries(rows.map(({ verdict }, at) => [paths[at], verdict]));
}
const expectVerdicts = async (base, expected, options?) =>
  expect(await verdictsOf(base, Object.keys(expected), options)).toEqual(expected);

function file(name, content, folder = scratchFolder()) {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}

test("a site that refuses or fails is never called dead", async () => {
  const challenge = "<title>Just a moment...</title>";
  const { url } = await site({
    ...Object.fromEntries([401, 403, 410, 451, 500, 999].map((status) => [`/${status}`, { status }])),
    "/challenge": challenge,
    "/hidden": { status: 404, body: challenge },
    "/paper": to("/login?next=paper"),
    "/login?next=paper": "<p>Who are you?</p>",
    "/members": '<form><input type="password"></form>',
    "/loop": to("/loop"),
  });
  const blocked = ["/401", "/403", "/451", "/999", "/challenge", "/hidden", "/paper", "/members"];
  await expectVerdicts(url, {
    ...Object.fromEntries(blocked.map((path) => [path, "blocked"])),
    "/login?next=paper": "ok",
    "/410": "gone",
    "/500": "unreachable",
    "/loop": "unreachable",
  });
  await expectVerdicts(url.replace("http", "https"), { "/410": "unreachable" });
  await expectVerdicts(await deadAddress(), { "/": "unreachable" });
});

test("a login form is told in any language, and a short page with a login box is no such form", async () => {
  const form = '<form><input name="u"><input type="password"></form>';
  const menu = `<nav>${'<a href="/">Otra sección del periódico</a> '.repeat(20)}</nav>`;
  const { url } = await site({
    "/socios": `${menu}<h1>Iniciar sesión</h1>${form}`,
    "/club": `<h1>Welcome back</h1><p>Enter your details to continue to the members area.</p>${form}`,
    "/viejo": to("/iniciar-sesion"),
    "/iniciar-sesion": "<p>¿Quién eres?</p>",
    "/news": to("/gdpr-consent?to=news"),
    "/gdpr-consent?to=news": "<p>Do you agree?</p>",
    "/notice": `<aside>${form}</aside><h1>Closed on Monday</h1><p>The library is closed on Monday.</p>`,
  });
  await expectVerdicts(url, {
    "/socios": "blocked",
    "/club": "blocked",
    "/viejo": "blocked",
    "/news": "blocked",
    "/notice": "ok",
  });
});

test("an unknown name is gone only while some server answers", async () => {
  const [archive, { url }] = [await wayback([]), await site({ "/": STORY })];
  const lost = "http://lost.example";
  await expectVerdicts(lost, { "/": "unreachable" });
  await expectVerdicts(lost, { "/": "unreachable" }, { archive: file("a.warc", warc([{ url: `${lost}/` }])) });
  await expectVerdicts(lost, { "/": "gone" }, { archive: archive.address });
  await expectVerdicts("", { [lost]: "gone", "http://wiki.corp/": "unreachable", [url]: "ok" });
});

test("redirects and refreshes are moves, unless they lead from a deep page to the home page", async () => {
  const target = await site({ "/": OTHER, "/article": STORY, "/lost": to("/") });
  const { url } = await site({
    "/": OTHER,
    "/index.html": to("/"),
    "/framed": '<frameset><frame src="/docs/"></frameset>',
    "/docs": to("/docs/"),
    "/docs/": STORY,
    "/refresh": '<meta http-equiv="refresh" content="0;url=/docs/">',
    "/a/deep": to("/"),
    "/?p=12": to("/"),
    "/2015/sold.html": to(target.url),
    "/x7Yz": to(target.url),
    "/10.1000/home": to(target.url),
    "/10.1000/1": to(`${target.url}/article`),
    "/10.1000/2": to(`${target.url}/lost`),
  });
  const moved = ["/index.html", "/refresh", "/x7Yz", "/10.1000/home", "/10.1000/1"];
  const soft = ["/a/deep", "/?p=12", "/2015/sold.html", "/10.1000/2"];
  await expectVerdicts(url, {
    "/docs": "ok",
    "/framed": "ok",
    ...Object.fromEntries([...moved.map((path) => [path, "moved"]), ...soft.map((path) => [path, "soft-404"])]),
  });
});

test("on a site that answers every path, real pages and the home page are ok, and probes are shared", async () => {
  const menu = `<title>Town</title><nav>${times(200, (n) => `<a href="/${n}">Topic ${n} today</a>`).join(" ")}</nav>`;
  const real = { "/real": STORY, "/short": "The office is closed on Friday, and opens again on Monday." };
  const { url, requests } = await serve(({ url: path }, response) => {
    const text = real[path] ?? `We have nothing at ${path}. Request ${Math.random().toString(16).slice(2)}1.`;
    response.writeHead(200, HTML).end(`${menu}<p>${text}</p>`);
  });
  const expected = {
    "/": "ok",
    "/real": "ok",
    "/short": "ok",
    "/lost": "soft-404",
    "/news/a": "soft-404",
    "/news/2/b": "soft-404",
  };
  await expectVerdicts(url, expected);
  // One probe for each folder, and a second beside the real pages, which tells that the error page doesn't vary.
  expect(requests).toHaveLength(6 + 2 + 1);
});

test("the page to which all unknown paths lead is real, and the paths are not", async () => {
  const { url } = await serve(({ url: path }, response) =>
    path === "/search"
      ? response.writeHead(200, HTML).end(OTHER)
      : response.writeHead(302, { location: "/search" }).end(),
  );
  await expectVerdicts(url, { "/search": "ok", "/lost": "soft-404" });
});

test("a page that a script fills is neither a soft 404 nor changed", async () => {
  const { url } = await serve((_, response) =>
    response.writeHead(200, HTML).end('<p>Menu</p><div id="root"></div><script></script>'),
  );
  const archive = await wayback([held(`${url}/a`, "20150301000000")]);
  const [row] = await all(check(`${url}/a`, { archive: archive.address, at: "2015" }));
  expect(row).toMatchObject({ verdict: "ok", similarity: null, error: expect.stringContaining("wasn't compared") });
});

test("a file that answers is alive before its body ends", async () => {
  const { url, requests } = await serve(({ url: path }, response) =>
    response.writeHead(200, { "content-type": path === "/a.png" ? "image/png" : "application/pdf" }).write("%PDF-1.4"),
  );
  await expectVerdicts(url, { "/a.png": "ok", "/a.pdf": "ok" });
  expect(requests).toHaveLength(2);
});

test("changed needs a date, and a new layout is no change", async () => {
  const menu = (word) => `<nav>${times(40, (n) => `<a href="/${n}">${word} ${n}</a>`).join(" ")}</nav>`;
  const { url } = await site({
    "/restyled": `${menu("New")}<main><p>${STORY}</p></main><p>${OTHER}</p>`,
    "/sold": `${menu("Old")}<p>${OTHER}</p>`,
    "/a.pdf": typed("application/pdf", pdf([lines([OTHER])])),
  });
  const { address } = await wayback([
    ...["restyled", "sold"].map((name) => held(`${url}/${name}`, "20150301000000", `${menu("Old")}<p>${STORY}</p>`)),
    { ...held(`${url}/a.pdf`, "20150301000000"), body: pdf([lines([STORY])]), type: "application/pdf" },
  ]);
  await expectVerdicts(
    url,
    { "/restyled": "ok", "/sold": "changed", "/a.pdf": "changed" },
    { archive: address, at: "2015" },
  );
  expect(await all(check(`${url}/sold`, { archive: address }))).toMatchObject([{ verdict: "ok", similarity: 0 }]);
});

test("the memento is the good capture nearest each row's date, however far, and never the home page", async () => {
  const { url } = await site({});
  const archive = await wayback([
    held(`${url}/`, "20150101000000"),
    held(`${url}/a`, "20050101000000"),
    { ...held(`${url}/a`, "20120101000000"), status: 302, location: "/" },
    held(`${url}/a`, "20240101000000"),
    { ...held(`${url}/a`, "20250101000000"), status: 404 },
    { ...held(`${url}/b`, "20150101000000"), status: 302, location: "/" },
  ]);
  const table = file("a.csv", `url,cited,id\n${url}/a,2012,1\n${url}/a,2022,2\n${url}/b,2015,3\n${url}/a,soon,4\n`);
  const rows = await all(check(table, { archive: archive.address, atColumn: "cited", carry: "id" }));
  expect(pick(rows, "id", "verdict", "memento_date")).toEqual([
    ["1", "gone", "2005-01-01T00:00:00Z"],
    ["2", "gone", "2024-01-01T00:00:00Z"],
    ["3", "gone", null],
    ["4", null, null],
  ]);
  const inputs = [`${url}/a`, archive.memento("20060101000000", `${url}/a`)];
  expect(pick(await all(check(inputs, { archive: archive.address })), "url", "memento")).toEqual(
    ["20240101000000", "20050101000000"].map((timestamp) => [`${url}/a`, archive.memento(timestamp, `${url}/a`)]),
  );
});

test("an archived challenge page is no memento, and an archived refresh is compared by where it leads", async () => {
  const { url } = await site({ "/a": STORY, "/b": STORY });
  const archive = await wayback([
    held(`${url}/a`, "20100101000000"),
    held(`${url}/a`, "20150101000000", "<title>Just a moment...</title>"),
    held(`${url}/b`, "20150101000000", '<meta http-equiv="refresh" content="0;url=/c">Wait for the page'),
    held(`${url}/c`, "20150101000000"),
  ]);
  const rows = await all(check([`${url}/a`, `${url}/b`], { archive: archive.address, at: "2015" }));
  expect(pick(rows, "memento_date", "similarity")).toEqual([
    ["2010-01-01T00:00:00Z", 1],
    ["2015-01-01T00:00:00Z", 1],
  ]);
});

test("save takes a row's URL, and not its memento", async () => {
  const { url } = await site({ "/a": to("/b"), "/b": STORY });
  const archive = await wayback([
    { ...held(`${url}/a`, "20150101000000"), status: 301, location: "/b" },
    held(`${url}/b`, "20150101000000"),
  ]);
  const spn = await savePageNow({}, []);
  Object.assign(process.env, KEYS);
  const checked = await all(check(`${url}/a`, { archive: archive.address }));
  expect(pick(checked, "memento")).toEqual([archive.memento("20150101000000", `${url}/b`)]);
  expect(pick(await all(save(checked, { archive: spn.address, rate: 3000 })), "url")).toEqual([`${url}/a`]);
});

test("a resumed run asks again where nothing was known, or the archive was down", async () => {
  const pages = { "/ok": STORY, "/busy": { status: 403 } as object | string, "/late": STORY };
  const { url, requests } = await site(pages);
  let isDown = true;
  const archive = await wayback([held(`${url}/late`, "20150301000000")], {
    intercept: (request, response) =>
      isDown && request.url.endsWith("/late") && response.writeHead(503, { "retry-after": "864000" }).end(),
  });
  const [output, failures] = [join(scratchFolder(), "links.csv"), []];
  const options = { archive: archive.address, onFailure: ({ input }) => failures.push(input) };
  const run = async () => {
    await check(
      ["ok", "busy", "late", "lost"].map((name) => `${url}/${name}`),
      options,
    ).writeTo(output, { resume: true });
    return csv(readFileSync(output));
  };
  const first = await run();
  expect(pick(first, "verdict")).toEqual(["ok", "blocked", "ok", "gone"]);
  expect(first[2].error).toContain("The archive gave no answer");
  expect(failures).toEqual([`${url}/late`]);
  [isDown, pages["/busy"], requests.length] = [false, OTHER, 0];
  expect(pick(await run(), "verdict", "memento_date", "error")).toEqual([
    ["ok", "", ""],
    ["ok", "", ""],
    ["ok", "2015-03-01T00:00:00Z", ""],
    ["gone", "", ""],
  ]);
  expect(
    pick(requests, "path")
      .filter((path) => path.length < 10)
      .sort(),
  ).toEqual(["/busy", "/late"]);
});

test("a slow host gets two requests at once, and holds up no other", async () => {
  const waiting = [];
  let isOpen = false;
  const slow = await serve((_, response) => (isOpen ? response.writeHead(404).end() : waiting.push(response)));
  const last = await site({});
  const rows = all(check([...times(200, (n) => `${slow.url}/${n}`), last.url], LIVE));
  await until(() => last.requests.length > 0 && waiting.length >= 2);
  expect([last.requests.length, waiting.length]).toEqual([1, 2]);
  isOpen = true;
  for (const response of waiting) response.writeHead(404).end();
  expect(await rows).toHaveLength(201);
});

test("the site tells whether a hyphen at a line's end belongs to the URL", async () => {
  const { url } = await site({ "/publications": STORY, "/annual-report": OTHER });
  const paper = file(
    "a.pdf",
    pdf([lines([`${url}/publi-`, `cations and ${url}/annual-`, `report, ${url}/lost-`, "page."])]),
  );
  expect(pick(await all(check(paper, LIVE)), "url", "verdict")).toEqual([
    [`${url}/publications`, "ok"],
    [`${url}/annual-report`, "ok"],
    [`${url}/lost-page`, "gone"],
  ]);
});

test.each([
  ["a list", "URL/a\nHOST/b\nURL/a\n", "aba"],
  ["a list with notes", "Mine\nURL/a\nHOST/b\nas URL/c says\n", "abc"],
  ["a table", "id,url,note\n1,URL/a,see URL/b\n", "a"],
  ["a table with no header", "URL/a,A title\nURL/b,Another title\n", "ab"],
  ["prose", "See URL/a, URL/b, and URL/a.", "ab"],
  ["prose with a stray NUL", "See URL/a\0 and then URL/b.", "ab"],
  ["prose under a title", "Sources\n\nOne, URL/a\nTwo, URL/b\n", "ab"],
  ["a title with a URL", "Read URL/a first\n\nURL/b\n", "ab"],
])("a text file may be %s", async (_, text, paths) => {
  const { url } = await site({});
  const rows = await all(check(file("a.txt", text.replaceAll("URL", url).replace("HOST", url.slice(7))), LIVE));
  expect(pick(rows, "url")).toEqual([...paths].map((path) => `${url}/${path}`));
});

test("a folder's documents and archive files give each URL once, and a damaged one fails alone", async () => {
  const { url } = await site({});
  const folder = join(scratchFolder(), "papers");
  mkdirSync(folder);
  file("a.md", `${url}/1 ${url}/2#top`, folder);
  file("b.pdf", "%PDF-1.4 and no more", folder);
  file("c.warc", warc([{ url: `${url}/2` }, { url: `${url}/3` }]), folder);
  const failures = [];
  const rows = await all(check(folder, { ...LIVE, onFailure: ({ input }) => failures.push(input) }));
  expect(pick(rows, "url")).toEqual([1, 2, 3].map((n) => `${url}/${n}`));
  expect(failures).toEqual([join(folder, "b.pdf")]);
});

test("the command reads a piped document, counts the verdicts, and exits with 0 for dead links", async () => {
  const { url } = await site({ "/a": STORY });
  const archive = await wayback([]);
  const { code, stdout, stderr } = await shell(archive.env).run(["check", "-"], {
    input: `See ${url}/a,\n${url}/b and\n${url}/c.`,
  });
  expect(pick(csv(stdout), "verdict")).toEqual(["ok", "gone", "gone"]);
  expect(stderr).toContain("Verdicts — gone: 2; ok: 1.");
  expect(code).toBe(0);
});

test("an error page that differs each time is a soft 404, and the pages beside it are not", async () => {
  let count = 0;
  const teaser = () => times(12, (word) => `w${count}x${word}`).join(" ");
  const own = { "/story": STORY, "/note": "Closed on Mondays.", "/picture": '<img src="a.png">' };
  const { url } = await serve((request, reply) => {
    const text = own[request.url] ?? `Try our search, or go back to the start. Request ${count}.`;
    count++;
    reply.writeHead(200, HTML).end(`<h1>The Gazette</h1><p>News of the town</p><p>${text}</p><p>${teaser()}</p>`);
  });
  await expectVerdicts(url, {
    "/lost": "soft-404",
    "/a/b": "soft-404",
    "/story": "ok",
    "/note": "ok",
    "/picture": "ok",
  });
});

test("a PDF's URL that was broken within a word is mended, if only the whole one answers", async () => {
  const { url } = await site({
    "/annualreport": STORY,
    "/docs/summary": STORY,
    "/item/123": STORY,
    "/deadand": { status: 403 },
  });
  const text = [
    `See ${url}/annualrep`,
    `ort, ${url}/docs/`,
    `summary. Also ${url}/item/12`,
    `3. ${url}/dead`,
    "and more.",
  ];
  const rows = await all(check(file("paper.pdf", pdf([lines(text)])), LIVE));
  expect(rows.map((row) => [row.url.slice(url.length), row.verdict])).toEqual([
    ["/annualreport", "ok"],
    ["/docs/summary", "ok"],
    ["/item/12", "gone"],
    ["/dead", "gone"],
  ]);
});
