import { EventEmitter, once } from "node:events";
import { expect, test } from "vitest";
import { UsageError, view } from "../../../dist/index.js";
import { browse } from "../../../dist/jobs/browse/browse.js";
import { csv, pick } from "../../support/command.js";
import { scratchFolder } from "../../support/folder.js";
import { site } from "../../support/server.js";
import { wayback } from "../../support/wayback.js";
import { fileOf, served, textOf } from "../../view/served.js";

const SITE = "http://a.example/";
const [AT, LATER] = ["20200101000000", "20200201000000"];

test("a capture that replay doesn't give is named, and no other stands in for it", async () => {
  const archive = await wayback([
    { url: SITE, timestamp: AT, body: "First" },
    { url: SITE, timestamp: AT, body: "Second" },
    { url: `${SITE}abc`, timestamp: AT, body: "Lower" },
  ]);
  const { api } = await served(SITE, { archive: archive.address });
  expect(pick(await api("history", { url: SITE }), "nth")).toEqual([undefined, 1]);
  expect(await textOf(api, { url: SITE, at: AT })).toEqual(["First"]);
  for (const ref of [{ at: LATER }, { at: AT, nth: 1 }, { url: `${SITE}AbC`, at: AT }]) {
    await expect(api("capture", { url: SITE, ...ref })).rejects.toThrow(/doesn't replay this capture/);
  }
});

test("a capture is fetched once, and a collection keeps it", async () => {
  const archive = await wayback([{ url: SITE, timestamp: AT, body: "Kept" }]);
  const collection = scratchFolder();
  const { api, get, close } = await served(SITE, { archive: archive.address, collection });
  await Promise.all(["capture", "flaw", "refreshes"].map((name) => api(name, { url: SITE, at: AT })));
  expect(archive.replays()).toHaveLength(1);
  expect(csv((await get("/tables/history.csv", { url: SITE })).body)).toMatchObject([
    { memento: archive.memento(AT, SITE) },
  ]);
  await close();
  expect(await textOf((await served(collection)).api, { url: SITE, at: AT })).toEqual(["Kept"]);
});

test("the archive is not asked again which capture of an image is nearest, or for one that it lacks", async () => {
  const archive = await wayback([{ url: `${SITE}a.png`, timestamp: LATER, type: "image/png", body: "Pixels" }]);
  const { get } = await served(SITE, { archive: archive.address });
  const statuses = async () =>
    pick(
      await Promise.all(["a.png", "b.png"].map((name) => get("/archived/embed", { url: SITE + name, near: AT }))),
      "status",
    );
  expect(await statuses()).toEqual([200, 404]);
  const asked = archive.requests.length;
  expect(await statuses()).toEqual([200, 404]);
  expect(archive.requests).toHaveLength(asked);
});

test("no embed starts while a page is on its way", async () => {
  const events = new EventEmitter();
  const order = [];
  const archive = await wayback(
    [SITE, `${SITE}a.png`].map((url) => ({ url, timestamp: AT })),
    {
      async intercept(_request, _response, { path }) {
        if (path.endsWith(SITE) && events.emit("arrived")) await once(events, "release");
        order.push(path.replace(/.*id_\//, ""));
      },
    },
  );
  const browsing = await browse([SITE], { archive: archive.address });
  const source = browsing.sourceOf();
  const page = source.open({ url: SITE, at: AT });
  await once(events, "arrived");
  const embed = source.nearest(`${SITE}a.png`, AT, { rank: "embed" });
  // Another page passes both.
  await expect(source.open({ url: `${SITE}other`, at: AT })).rejects.toThrow(/has not archived/);
  events.emit("release");
  for (const capture of await Promise.all([page, embed])) capture.discard?.();
  await browsing.close();
  expect(order).toEqual([`${SITE}other`, SITE, `${SITE}a.png`]);
});

// Public names don't resolve in tests, so a URL that was let through would show as an outage.
test("a private address is never sent to a public archive, nor read itself", async () => {
  const live = await site({ "/": "Live" });
  const { get, api } = await served([], { archive: "https://library.example/all" });
  const wanted = { url: `${live.url}/`, near: AT };
  for (const as of ["page", "embed"]) expect((await get(`/archived/${as}`, wanted)).body).toContain("never sent");
  expect((await api("landing", wanted)).problem).toContain("never sent");
  await expect(api("history", wanted)).rejects.toThrow("never sent");
  expect(live.requests).toEqual([]);
});

test("no address that the app is given makes it read a file, or another server's file or memento", async () => {
  const [archive, other] = [await wayback([]), await site({})];
  const file = fileOf([{ url: SITE, body: "Secret" }]);
  const { get, api } = await served([], { archive: archive.address });
  for (const url of [file, `file://${file}`, `file://${file}/2016/${SITE}`]) {
    expect((await get("/archived/page", { url, near: AT })).status, url).toBe(404);
    await expect(api("search", { site: url }), url).rejects.toThrow(/not a web address/);
  }
  for (const url of [`${other.url}/a.warc.gz`, `${other.url}/web/${AT}/${SITE}`]) {
    await expect(api("search", { site: url }), url).rejects.toThrow(/is an archive file or a memento/);
  }
  expect(other.requests).toEqual([]);
});

test("another site can't make the server ask the archive", async () => {
  const archive = await wayback([]);
  const { get } = await served(SITE, { archive: archive.address });
  for (const how of [{ headers: { "sec-fetch-site": "cross-site" } }, { base: "" }]) {
    for (const path of ["/api/history", "/archived/page", "/archived/embed"]) {
      expect((await get(path, { url: SITE, at: AT }, how)).status, path).toBe(403);
    }
  }
  expect(archive.requests).toEqual([]);
});

test.each([
  [() => [fileOf([{ url: SITE }])], { from: "2020" }, /--from goes with an address/],
  [() => [fileOf([{ url: SITE }]), SITE], {}, /alone/],
  [() => [SITE], { from: "2021", to: "2020" }, /Swap them/],
  [() => ["a.example/*/news"], {}, /can only begin a URL/],
  [() => [], { rate: 0 }, /--rate/],
  [() => [fileOf([{ url: SITE }])], { originals: "missing" }, /--originals missing/],
])("wrong usage %# is refused at the start", async (inputs, options, message) => {
  const error = await view(inputs(), options).catch((error) => error);
  expect(error).toBeInstanceOf(UsageError);
  expect(error.message).toMatch(message);
});
