import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readdirSync } from "node:fs";
import { buffer, text } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { describe, expect, test, vi } from "vitest";
import { capture, get, NotArchivedError, StatusError, UsageError, verify } from "../../dist/index.js";
import { sha256 } from "../support/bytes.js";
import { shell } from "../support/command.js";
import { commonCrawl } from "../support/commoncrawl.js";
import { cut, fadingWeb } from "../support/fallback.js";
import { all } from "../support/lists.js";
import { stopClock, turns } from "../support/time.js";

const LARGE = randomBytes(5 * 1024 * 1024);

async function setUp(pages = {}, options = {}) {
  const web = await fadingWeb(pages, options);
  const user = shell(web.archive.env);
  const textAt = (url, more = {}) => text(get(url, { archive: web.archive.address, ...more }));
  return { ...web, ...user, textAt, get: (...args) => user.run(["get", ...args]) };
}

describe("where the body comes from", () => {
  test("a live file arrives inflated and otherwise unchanged, and the archive is not asked", async () => {
    const { start, at, archive } = await setUp({
      "/a": { body: gzipSync(LARGE), headers: { "content-encoding": "gzip" } },
    });
    // In a process of its own, so that the bytes go through a real pipe.
    const { bytes, code, stderr } = await start(["get", at("/a")]);
    expect([code, sha256(bytes), archive.requests]).toEqual([0, sha256(LARGE), []]);
    expect(stderr).toContain("Read live");
  });

  test("a page that is gone comes from the archive, and stderr names the memento", async () => {
    const { get, at, archive } = await setUp();
    const { stdout, stderr } = await get(at("/gone"));
    expect(stdout).toBe("<h1>2015</h1>");
    expect(stderr).toContain(`${archive.memento("20150101000000", at("/gone"))}, captured 2015-01-01T00:00:00Z`);
    expect(stderr).toContain("1 from the archive");
  });

  test("a date or a memento's address never gives the live page or a distant capture", async () => {
    const { textAt, at, archive, live } = await setUp();
    expect(await textAt(at("/both"), { at: "2010" })).toBe("<h1>2010</h1>");
    expect(await textAt(archive.memento("20100101000000", at("/both")))).toBe("<h1>2010</h1>");
    await expect(textAt(at("/both"), { at: "2012" })).rejects.toThrow("2010-01-01");
    expect(live.requests).toEqual([]);
  });

  test("an archive that is down is exit 1, like any other failure", async () => {
    const { get, at } = await setUp();
    const { code, stderr } = await get("https://gone.example/", "--archive", "wayback", "--mode", "archive-only");
    expect(code).toBe(1);
    expect(stderr).toMatch(/unavailable/);
    expect((await get(at("/never"))).code).toBe(1);
  });

  test("a URL with a password stays away from the archive and out of the messages", async () => {
    const { get, at, archive } = await setUp();
    const { code, stderr } = await get(at("/gone?token=hush").replace("//", "//me:hush@"));
    expect(code).toBe(1);
    expect(stderr).not.toContain("hush");
    expect(archive.requests).toEqual([]);
  });

  test.each([
    [{ sha256: "abc" }, "64 hex digits"],
    [{ at: "2010", mode: "live-only" }, "forbids"],
    [{ at: "2010", mirror: "https://a.example/" }, "--sha256"],
    [{ mirror: "ftp://a.example/" }, "not a web address"],
  ])("%j is wrong usage", async (options, remedy) => {
    const error = await text(get("https://gone.example/", options)).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(UsageError);
    expect(error.message).toContain(remedy);
  });
});

describe("with a digest", () => {
  test("the source is tried first, then the mirrors, then every version in the archive", async () => {
    const { get, textAt, at, live, archive } = await setUp({ "/m1": "wrong", "/m2": "right" });
    const flags = ["--sha256", sha256("right").toUpperCase(), "--mirror", at("/m1"), "--mirror", at("/m2")];
    expect((await get(at("/both"), ...flags)).stdout).toBe("right");
    expect([live.requests.map(({ path }) => path), archive.requests]).toEqual([["/both", "/m1", "/m2"], []]);
    expect(await textAt(at("/both"), { sha256: sha256("<h1>2010</h1>"), mirror: [at("/m1"), at("/m2")] })).toBe(
      "<h1>2010</h1>",
    );
  });

  test("no wrong byte reaches stdout or the file, and the message names what each place had", async () => {
    const { get, at, folder } = await setUp({ "/a": { body: LARGE } });
    const { code, bytes, stderr } = await get(at("/a"), "--sha256", sha256("other"));
    expect([code, bytes.length]).toEqual([1, 0]);
    for (const body of [LARGE, "<h1>2015</h1>", "<h1>2010</h1>"]) expect(stderr).toContain(sha256(body));
    expect((await get(at("/a"), "--sha256", sha256("other"), "-o", "a")).code).toBe(1);
    expect(readdirSync(folder)).toEqual([]);
  });

  test("the collection is searched last, whatever URL the file was kept under", async () => {
    const { get, textAt, at, dead, path } = await setUp({ "/a": { body: LARGE } });
    await textAt(at("/a"), { collection: path("kept") });
    const { bytes, stderr } = await get(dead, "--sha256", sha256(LARGE), "--collection", "kept");
    expect([sha256(bytes), stderr]).toEqual([sha256(LARGE), expect.stringMatching(/Read from file:.*kept/)]);
  });

  test.each([true, false])(
    "a folder that capture wrote with warc: %s gives its file, and still verifies",
    async (warc) => {
      const { textAt, at, dead, path } = await setUp();
      const dir = path("proof");
      await all(capture(at("/both"), { dir, tsa: "none", warc }));
      expect(await textAt(dead, { sha256: sha256("<h1>live</h1>"), collection: dir })).toBe("<h1>live</h1>");
      expect(await verify(dir, { digestsOnly: true })).toMatchObject({ ok: true });
    },
  );

  test("a sealed folder gives its listed file, and gets no new one", async () => {
    const { textAt, at, path, write } = await setUp();
    mkdirSync(path("proof"));
    write("proof/a.txt", "right");
    write(
      "proof/manifest.json",
      JSON.stringify({ files: [{ url: at("/both"), file: "a.txt", sha256: sha256("right"), bytes: 5 }] }),
    );
    expect(await textAt(at("/both"), { sha256: sha256("right"), collection: path("proof") })).toBe("right");
    expect(readdirSync(path("proof"))).toEqual(["a.txt", "manifest.json"]);
  });
});

describe("partial bodies", () => {
  test("a download that breaks off late gives way to the archive in a file, and fails on stdout", async () => {
    const { get, at, read } = await setUp({ "/a": cut(LARGE, "application/zip") });
    expect(await get(at("/a"), "-o", "a")).toMatchObject({ code: 3, stderr: expect.stringContaining("in its place") });
    expect(`${read("a")}`).toBe("<h1>2015</h1>");
    const { code, stdout } = await get(at("/a"));
    expect(code).toBe(1);
    expect(stdout).not.toContain("<h1>2015</h1>");
  });

  test.each([
    [{ headers: { "x-archive-orig-content-length": "1000" } }, "4 of 1000 bytes"],
    [{ status: 206, headers: { "content-range": "bytes 0-3/1000" } }, "only a part"],
  ])("an archive's partial capture is refused: %j", async (capture, reason) => {
    const { get, at, held } = await setUp();
    held.push({ url: at("/big"), timestamp: "20100101000000", body: "part", ...capture });
    expect(await get(at("/big"))).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining(reason) });
  });

  test("an existing file is replaced only with --force, and only by a whole one", async () => {
    const { get, at, write, read } = await setUp({ "/a": cut(LARGE) });
    write("a", "mine");
    expect((await get(at("/both"), "-o", "a")).code).toBe(2);
    expect((await get(at("/a"), "-o", "a", "--force", "--mode", "live-only")).code).toBe(1);
    expect(`${read("a")}`).toBe("mine");
    await get(at("/both"), "-o", "a", "--force");
    expect(`${read("a")}`).toBe("<h1>live</h1>");
  });

  test("a file that Common Crawl cut short is refused, also from the cache", async () => {
    const url = "https://a.example/report.pdf";
    const { env, requests } = await commonCrawl([
      { url, timestamp: "20200601000000", body: "%PDF", truncated: "length" },
    ]);
    const { run, path } = shell(env);
    for (const _ of ["fetched", "cached"]) {
      const { code, stderr } = await run(["get", url, "--mode", "archive-only", "-o", "report.pdf"]);
      expect(code).toBe(1);
      expect(stderr).toEqual(expect.stringContaining("the start"));
      expect(existsSync(path("report.pdf"))).toBe(false);
    }
    expect(requests.filter(({ headers }) => headers.range)).toHaveLength(1);
  });

  test("Ctrl-C leaves nothing behind", async () => {
    const { start, at, folder } = await setUp({ "/a": (_, response) => response.write(LARGE) });
    const { code } = await start(["get", at("/a"), "-o", "a"]).stopWhen(() => readdirSync(folder).length > 0, "SIGINT");
    expect([code, readdirSync(folder)]).toEqual([130, []]);
  });

  test.each(["live-only", "archive-only"])("the timeout counts silence, not a download's time: %s", async (mode) => {
    const drip = async (response, headers = {}) => {
      response.writeHead(200, { "content-type": "application/zip", ...headers });
      for (const piece of [LARGE, LARGE, ..."....."]) {
        await new Promise((resolve) => response.write(piece, resolve));
        await turns(200);
        vi.advanceTimersByTime(9000);
      }
      return response.end();
    };
    const dated = { "memento-datetime": "Fri, 01 Jan 2010 00:00:00 GMT" };
    const { at, archive } = await fadingWeb(
      { "/slow": (_, response) => drip(response) },
      { intercept: ({ url }, response) => url.endsWith("/slow") && drip(response, dated) },
    );
    // The cache dates its WARC by this clock, which must not overtake the real one.
    stopClock().setSystemTime(Date.now() - 3_600_000);
    const body = await buffer(get(at("/slow"), { mode, archive: archive.address, timeout: 10 }));
    expect(body).toHaveLength(2 * LARGE.length + 5);
  });

  test("a site that stays silent for the timeout is replaced by the archive", async () => {
    const { get, at } = await setUp();
    expect((await get(at("/hangs"), "--timeout", "0.3")).stdout).toBe("<h1>2015</h1>");
  });
});

describe("in a program", () => {
  test("it is lazy, streams, and drops the connection when the loop is left", async () => {
    let closed: Promise<unknown>;
    const { at, live, archive } = await fadingWeb({
      "/a"(_, response) {
        closed = new Promise((resolve) => response.on("close", resolve));
        response.write(LARGE);
      },
    });
    const download = get(at("/a"), { archive: archive.address });
    await buffer(get(at("/both"), { archive: archive.address }));
    expect(live.requests.map(({ path }) => path)).toEqual(["/both"]);
    for await (const chunk of download) {
      expect(chunk.length).toBeGreaterThan(0);
      break;
    }
    await closed;
  });

  test("the error is that of the first place asked", async () => {
    const { at, archive } = await fadingWeb();
    const failure = (mode) => buffer(get(at("/never"), { archive: archive.address, mode })).catch((error) => error);
    expect(await failure("fallback")).toBeInstanceOf(StatusError);
    expect(await failure("archive-only")).toBeInstanceOf(NotArchivedError);
  });
});
