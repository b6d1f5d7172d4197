import { expect, test } from "vitest";
import { mementoAt, urlIn, wildcardProblem } from "../../../dist/run/inputs/address.js";
import { shell } from "../../support/command.js";

test.each([
  ["example.org", "http://example.org/"],
  ["WWW.Example.co.uk/a.csv?b#c", "http://www.example.co.uk/a.csv?b#c"],
  ["old.co.yu", "http://old.co.yu/"],
  ["gov.md", "http://gov.md/"],
  ["bücher.de", "http://xn--bcher-kva.de/"],
  ["localhost:8080/a", "http://localhost:8080/a"],
  ["[::1]:8080", "http://[::1]:8080/"],
  ["HTTPS://intranet/a b", "https://intranet/a%20b"],
])("%s is the URL %s", (text, url) => expect(urlIn(text)?.href).toBe(url));

test.each([
  ..."urls.csv a.warc.gz a.zip sheet.xlsx out.parquett harvest data/a.org ./a.org ../a.org /a.org 2020.10".split(" "),
  ...["C:\\data\\a.org", "my list.org", "mailto:a@b.org", "a@b.org", "ftp://a.org/", "list.txt/x"],
])("%s is no URL", (text) => expect(urlIn(text)).toBeUndefined());

test("a memento's address is known by its archive, however it is spelled", () => {
  const memento = { archive: "https://web.archive.org/web", timestamp: "20201001", url: "http://a.org/?q=1" };
  for (const address of [
    "https://web.archive.org/web/20201001/http://a.org/?q=1",
    "web.archive.org/web/20201001id_/http:/a.org:80/?q=1",
    "http://web.archive.org/web/20201001/a.org/?q=1",
  ]) {
    expect(mementoAt(address, [])).toEqual(memento);
  }
  expect(mementoAt("https://web.archive.org/web/2020*/a.org", [])?.timestamp).toBe("2020*");
  expect(mementoAt("https://blog.example/2020/post.html", [])).toBeUndefined();
  expect(mementoAt("https://own.example/c/2020/http://a.org/", ["https://own.example/c"])?.url).toBe("http://a.org/");
});

test.each([
  ["example.org/*/news", String.raw`mementos 'example.org/*' --match 'example\.org/.*/news'`],
  ["https://www.example.org/docs/*.pdf", String.raw`'www.example.org/docs/*' --match 'example\.org/docs/.*\.pdf'`],
  ["example.org/20*/news", "mementos 'example.org/20*'"],
  ["example.org/*news*", "mementos 'example.org/*'"],
  ["*.example.org/*/x", String.raw`mementos '*.example.org' --match 'example\.org/.*/x'`],
  ["*.example.org/news/*", "mementos '*.example.org'"],
  ["news.*.example.org", "mementos '*.example.org'"],
  ["web.archive.org/web/*/example.org/*/news", "mementos 'example.org/*'"],
  ["https://example.*/", "Name each site"],
])("the wildcard in %s is shown its right form", (text, form) => expect(wildcardProblem(text, [])).toContain(form));

test.each([
  ..."*.example.org *.example.org/* example.org/news/* example.org/news* example.org/%2A/x data/*/a.warc".split(" "),
  ..."example.org/wiki/M*A*S*H example.org/wiki/*NSYNC example.org/?q=*/x example.org/r/**http://a.org/".split(" "),
  "web.archive.org/web/2020*/example.org/*",
  "web.archive.org/web/20201001/http://example.org/*/x",
])("%s has no misplaced wildcard", (text) => expect(wildcardProblem(text, [])).toBeUndefined());

test("a misplaced wildcard is wrong usage in an argument, and fails its row in a table", async () => {
  const { run } = shell();
  const stderr = expect.stringContaining("--match");
  expect(await run(["mementos", "a.example/*/news"])).toMatchObject({ code: 2, stderr });
  expect(await run(["mementos", "-"], { input: "url\na.example/*/news\n" })).toMatchObject({ code: 3, stderr });
});
