import { expect, test } from "vitest";
import { crawlPlanOf } from "../../../dist/jobs/crawl/plan.js";
import { rulesOf } from "../../../dist/jobs/crawl/rules.js";

const linkOf = async (url, options = {}) =>
  rulesOf(await crawlPlanOf({ dir: "", ...options }), ["https://www.example.org/~ann/"]).link(url);

test.each(["http://example.org/~ann/%c3%a9", "https://bob:secret@www.example.org/%7Eann/%C3%A9?#top"])(
  "%s is a spelling of one page, asked for at the start's origin",
  async (url) => {
    expect(await linkOf(url)).toEqual({
      key: "example.org/~ann/%C3%A9",
      url: expect.stringMatching(/^https:\/\/www\.example\.org\/[^?#]+$/),
    });
  },
);

test.each([
  ["https://example.org/~anna/", {}, "scope"],
  ["https://example.org.evil.example/~ann/", { scope: "domain" }, "scope"],
  ["https://example.org:8080/~ann/", {}, "scope"],
  ["https://news.example.org/", { scope: "host" }, "scope"],
  ["https://news.example.org/", { scope: "domain" }, undefined],
  ["https://example.org/~ann/x/x/x/", {}, undefined],
  ["https://example.org/~ann/x/x/x/x", {}, "trap"],
  ["https://example.org/~ann/a/b/a/b/a/b/a/b/", {}, "trap"],
  ["https://example.org/~ann/v1.js/docs", {}, undefined],
  ["https://example.org/~ann/zip", {}, undefined],
  ["https://example.org/~ann/a.jpg;v=2", {}, "extension"],
  ["https://example.org/~ann/a.pdf", { skipExt: "none" }, undefined],
  ["https://example.org/~ann/a.pdf", { skipExt: ".CGI" }, undefined],
  ["https://example.org/~ann/a.cgi", { skipExt: "default, .CGI" }, "extension"],
])("%s with %o is left out for: %s", async (url, options, reason) => {
  expect((await linkOf(url, options)).reason).toBe(reason);
});

test.each([
  ["/p?q=a+b&sid=1&sidebar=%20", "sid", "/p?q=a+b&sidebar=%20"],
  ["/p;JSESSIONID=9?a", "jsessionid", "/p?a"],
  ["/p?f%5B%5D=1&a.b=2&axb=3", "f[],a.b", "/p?axb=3"],
  ["/p?a=1&b", "*", "/p"],
])("%s without %s is %s", async (path, ignoreParam, left) => {
  expect((await linkOf(`http://a.example${path}`, { ignoreParam })).url).toBe(`http://a.example${left}`);
});
