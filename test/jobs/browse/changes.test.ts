import { expect, test } from "vitest";
import { fileOf, served } from "../../view/served.js";

const SITE = "https://a.example/";
const on = (month) => `2020-${String(month).padStart(2, "0")}-01T00:00:00Z`;
const FRAMED = 'Text<iframe src="inner"></iframe>';
const SHELL = '<div id="app"></div><script src="app.js"></script>';
const inner = (month, body) => ({ url: `${SITE}inner`, date: on(month), body });

/** The verdict on each capture of the front page after the first. */
async function verdicts(bodies, others = []) {
  const pages = bodies.map((body, n) => ({
    url: SITE,
    date: on(n + 1),
    ...(typeof body === "string" ? { body } : body),
  }));
  const { api } = await served(fileOf([...pages, ...others]));
  for (;;) {
    const { marks, left } = await api("changes", { url: SITE, place: 0, reach: 99 });
    if (left === 0) return bodies.slice(1).map((_, n) => marks[n + 1]?.verdict);
  }
}

test.each([
  ["markup, scripts and hidden text", ["<p>A b", "<p class=x>A<p>b<script>1</script><i hidden>c</i>"], [], ["same"]],
  ["a title", ["<title>A</title>x", "<title>B</title>x"], [], ["changed"]],
  ["a return to an earlier text", ["A", "B", "A"], [], ["changed", "changed"]],
  ["an error page in between", ["A", { status: 404, body: "Gone" }, "A"], [], [undefined, "same"]],
  ["a file with no text", ["A", { headers: { "Content-Type": "application/pdf" } }, "A"], [], ["unknown", "same"]],
  ["pages that only a script fills", [SHELL, SHELL], [], ["unknown"]],
  ["a refresh's target", ["a", "b"].map((to) => `<meta http-equiv=refresh content="0;url=${to}">`), [], ["changed"]],
  [
    "a frame captured with each",
    [FRAMED, FRAMED, FRAMED],
    [inner(1, "A"), inner(2, "A"), inner(3, "B")],
    ["same", "changed"],
  ],
  ["a frame that is not held", [FRAMED, FRAMED], [], ["partly"]],
  ["a frame captured only once", [FRAMED, FRAMED], [inner(1, "A")], ["partly"]],
  ["a frame captured only long after", [FRAMED, FRAMED], [inner(9, "A"), inner(12, "B")], ["partly"]],
  ["a frame that appears", ["Text", FRAMED], [inner(2, "A")], ["changed"]],
  [
    "frames that nobody sees",
    ["Text", 'Text<iframe src="a" width="0"></iframe><p hidden><iframe src="b"></iframe>'],
    [],
    ["same"],
  ],
  ["a frame that holds itself", [FRAMED, FRAMED], [inner(1, FRAMED), inner(2, FRAMED)], ["same"]],
])("the marks go by what a reader sees: %s", async (_, bodies, others, expected) => {
  expect(await verdicts(bodies, others)).toEqual(expected);
});

test("only the captures in reach are compared, and the next change is found beyond them", async () => {
  const { api } = await served(fileOf([..."AAAAAAAB"].map((body, n) => ({ url: SITE, date: on(n + 1), body }))));
  const { marks, unmarked } = await api("changes", { url: SITE, place: 0, reach: 1 });
  expect(marks).toEqual({ 0: { verdict: "first" } });
  expect(unmarked).toBe(7);
  expect(await api("nextChange", { url: SITE, place: 0 })).toEqual({ place: 7, since: 6, doubts: 0 });
  expect(await api("nextChange", { url: SITE, place: 7, back: 1 })).toEqual({ doubts: 0 });
});
