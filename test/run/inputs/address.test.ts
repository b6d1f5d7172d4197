import { expect, test } from "vitest";
import { mementoAt, urlIn } from "../../../dist/run/inputs/address.js";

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
