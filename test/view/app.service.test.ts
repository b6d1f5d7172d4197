import { once } from "node:events";
import { createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { opened } from "./browser.js";
import { fileOf } from "./served.js";

test("views say when there is nothing, when a selector is broken, and when the server has gone", async () => {
  const { page, url, link, button, close, shows } = await opened(
    fileOf([{ url: "https://a.example/", body: "Alone" }]),
    "pages?q=nowhere",
  );
  await shows("No URL matches");
  await page.goto(`${url}links`);
  await shows("No page links to another domain");
  await link("Selectors").click();
  await link("a.example/").click();
  await button("Type a field").click();
  await page.getByLabel("Selector 1 of field", { exact: true }).fill("h1[");
  await shows("not valid");
  await page.goto(`${url}selectors?url=https://a.example/&fields=oops`);
  await shows("can't be drawn");
  await link("Pages").click();
  await shows("1 URL, 1 capture");
  await close();
  await link("Overview").click();
  await shows("The server doesn't respond");
});

test("an archived page runs no script, and connects to nothing but its own embeds", async () => {
  // A server of the test's own stands for the live web, and counts connections, since a preconnect sends no request.
  let connections = 0;
  const web = createServer((socket) => socket.destroy(void connections++)).listen(0, "127.0.0.1");
  await once(web, "listening");
  onTestFinished(() => void web.close());
  const live = `http://127.0.0.1:${web.address().port}/`;
  const run = "document.title = top.document.title = 'ran'";
  const body = `<base href="${live}"><meta http-equiv="refresh" content="0;url=${live}">
    ${["preconnect", "prefetch", "stylesheet preconnect", "icon"].map((rel) => `<link rel="${rel}" href="${live}">`).join("")}
    <style>@import "${live}a"; body { background: u\\72l(${live}b), image-set("${live}c" 1x), u\\72l(/api/overview) }</style>
    <script>${run}</script><script src="${live}"></script><body onload="${run}">
    <h1>&lt;img src=${live} onerror="${run}"&gt;</h1><img src="${live}d" srcset="${live}e 2x" onerror="${run}">
    <iframe src="${live}f"></iframe><iframe srcdoc="<link rel=preconnect href=${live}>"></iframe>
    <iframe src="https://a.example/drawing"></iframe><img src="https://a.example/drawing">
    <object data="${live}"></object><embed src="${live}"><video src="${live}" poster="${live}" autoplay></video>
    <svg><image href="${live}"/><style>&lt;/style>&lt;link rel=preconnect href=${live}></style></svg>
    <form action="${live}"><button formaction="${live}">Send</button></form>
    <a href="javascript:${run}">Script</a> <a href="${live}g" target="_top" ping="${live}">Away</a><img name="addEventListener">
    <form><math><mtext></form><form><mglyph><style></math><link rel=preconnect href=${live}></style></form>`;
  const drawing = `<svg xmlns="http://www.w3.org/2000/svg" onload="${run}"><image href="${live}"/></svg>`;
  const file = fileOf([
    { url: "https://a.example/", body },
    { url: "https://a.example/drawing", body: drawing, headers: { "Content-Type": "image/svg+xml" } },
  ]);
  const { page, url, frame, shows } = await opened(file, "pages");
  // The app's own requests may still be under way, and must not count as the archived page's.
  await page.goto("about:blank");
  const answered = [];
  page.on("response", (response) =>
    answered.push(
      response
        .url()
        .slice(url.length - 1)
        .split("?")[0],
    ),
  );
  await page.goto(`${url}archived/page?at=2016&url=https://a.example/`, { waitUntil: "networkidle" });
  for (const text of ["Send", "Script"]) await page.getByText(text, { exact: true }).click();
  expect(await page.title()).toBe("");
  await page.getByText("Away").click();
  await page.getByText("holds no capture").waitFor();
  expect([...new Set(answered)].sort()).toEqual(["/archived/embed", "/archived/page"]);

  await page.goto(`${url}selectors?url=https://a.example/`, { waitUntil: "networkidle" });
  await frame.locator("h1").click();
  await shows(`<img src=${live} onerror=`);
  expect(await page.locator("main img").count()).toBe(0);
  expect(await page.title()).toBe("a.example/ · Selectors · backtrawl");
  expect(connections).toBe(0);
  // The count would have shown one.
  await page.goto(live).catch(() => {});
  expect(connections).toBeGreaterThan(0);
});
