import { expect, test } from "vitest";
import { cookieFileText, isCookieFile, parseCookieFile } from "../../dist/formats/cookie-file.js";

const parsed = (text: string | Buffer) => parseCookieFile(Buffer.from(text), "c.txt");
const CLEAN =
  "#HttpOnly_.club.example\tTRUE\t/a\tTRUE\t4102444800\ts\tx=1 y\nclub.example\tFALSE\t/\tFALSE\t0\tempty\t\n";
const SESSION = { includesSubdomains: false, path: "/", secure: false, httpOnly: false, expires: undefined };
const COOKIES = [
  {
    domain: "club.example",
    includesSubdomains: true,
    path: "/a",
    secure: true,
    httpOnly: true,
    expires: 4102444800_000,
    name: "s",
    value: "x=1 y",
  },
  { ...SESSION, domain: "club.example", name: "empty", value: "" },
];
const FIRST = { domain: ".club.example", path: "/a", secure: true, httpOnly: true, name: "s", value: "x=1 y" };
const SECOND = { domain: "club.example", path: "/", name: "empty", value: "" };

test.each(
  Object.entries({
    "with no heading": CLEAN,
    "from curl": `# Netscape HTTP Cookie File\n# https://curl.se/docs/http-cookies.html\n\n${CLEAN}`,
    "from wget, with ports": `# HTTP Cookie File\n${CLEAN.replaceAll("example", "example:8080")}`,
    "from Python, with no expiry": CLEAN.replace("\t0\t", "\t\t"),
    "with CRLF and a BOM": `\ufeff${CLEAN.replaceAll("\n", "\r\n")}`,
    "in UTF-16": Buffer.from(`\ufeff${CLEAN}`, "utf16le"),
    "with spaces for tabs": CLEAN.replaceAll("\t", "   "),
    "with its line ends trimmed": CLEAN.trimEnd(),
    "in milliseconds": CLEAN.replace("4102444800", "4102444800000"),
    "in Chrome's own time": CLEAN.replace("4102444800", "15746918400000000"),
    "from Cookie-Editor": JSON.stringify([
      { ...FIRST, hostOnly: false, expirationDate: 4102444800 },
      { ...SECOND, hostOnly: true, session: true },
    ]),
    "from Playwright": JSON.stringify({
      cookies: [
        { ...FIRST, expires: 4102444800 },
        { ...SECOND, expires: -1 },
      ],
    }),
  }),
)("a file %s reads like a clean one", (_, text) => {
  expect(parsed(text)).toEqual(COOKIES);
});

test("what is written is read back, but for a cookie that would break its line", () => {
  expect(parsed(cookieFileText([...COOKIES, { ...COOKIES[1], value: "a\nb" }]))).toEqual(COOKIES);
});

test.each([
  ["s=hush; t=hush", "line 1 lacks the seven fields"],
  [`${CLEAN}club.example\thush\n`, "line 3 lacks"],
  ["club.example\tFALSE\t/\tFALSE\tnever\ts\thush", "line 1 lacks"],
  ["club.example\tFALSE\t/\tFALSE\t0\t\ts\thush", "line 1 lacks"],
  ['[{"name": "s", "value": "hush"', "not a JSON list"],
  ['[{"name": "s", "value": "hush"}]', "entry 1 lacks its domain"],
  ['[{"domain": "a.example", "name": "s", "value": "hush\\r\\nX: y"}]', "entry 1"],
])("%j is refused without being quoted", (text, problem) => {
  expect(() => parsed(text)).toThrow(problem);
  expect(() => parsed(text)).not.toThrow("hush");
  expect(isCookieFile(Buffer.from(text))).toBe(false);
});

test("notes and empty lists are no cookie files, but a heading alone is one", () => {
  const texts = ["# My notes\n", "[]", "# Netscape HTTP Cookie File\n"];
  expect(texts.map((text) => isCookieFile(Buffer.from(text)))).toEqual([false, false, true]);
});
