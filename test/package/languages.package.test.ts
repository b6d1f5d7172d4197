// The functions that the manual gives for R and Python, in real R and Python.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { scratchFolder } from "../support/folder.js";
import { warc } from "../support/warc.js";
import { runBlocks, runExamples } from "./examples.js";

const TITLES = ["NA", "=1+1", "007", 'Ärger, "zitiert" 日本'];
const urlOf = (n) => `http://a.example/${n}`;
const PAGES = [
  ...TITLES.map((title, n) => ({ url: urlOf(n), body: `<meta charset=utf-8><h1>${title}</h1>${"<p>x".repeat(n)}` })),
  { url: urlOf("other"), body: "<h2>Another layout</h2>" },
];

/** Each calls the function, and leaves what came of it in result.json. */
const CALLS = {
  r: (urls, flags) => `
    said <- NULL
    rows <- withCallingHandlers(
      backtrawl("scrape", data.frame(url = c(${urls}), name = "Zoë, Ltd"), ${flags}, file = "rows.jsonl"),
      warning = function(w) { said <<- conditionMessage(w); invokeRestart("muffleWarning") })
    jsonlite::write_json(list(rows = rows, warning = said), "result.json", auto_unbox = TRUE, na = "null", null = "null")\n`,
  python: (urls, flags) => `
with warnings.catch_warnings(record=True) as said:
    rows = backtrawl("scrape", pd.DataFrame({"url": [${urls}], "name": "Zoë, Ltd"}), ${flags}, file="rows.jsonl")
with open("result.json", "w") as result:
    json.dump({"rows": json.loads(rows.to_json(orient="records")), "warning": str(said[0].message) if said else None}, result)\n`,
};

describe.each(["r", "python"])("the function in docs/%s.md", (language) => {
  const text = readFileSync(`docs/${language}.md`, "utf8");
  const blocks = runBlocks(text);

  function called(pages, flags) {
    const folder = scratchFolder();
    writeFileSync(join(folder, "pages.warc"), warc(PAGES));
    const words = (list) => list.map((word) => JSON.stringify(word)).join(", ");
    const all = [...flags, "--archive", "pages.warc", "--mode", "archive-only"];
    const code = CALLS[language](words(pages.map(urlOf)), words(all));
    const { status, stderr } = runExamples([blocks[0], { language, code }], folder);
    const result = status === 0 ? JSON.parse(readFileSync(join(folder, "result.json"), "utf8")) : { error: stderr };
    return { ...result, has: (name) => existsSync(join(folder, name)) };
  }

  test("prints what the page shows", () => {
    const { stdout, stderr } = runExamples(blocks);
    expect(stdout, stderr).toContain(/^```\n\n```\n(.*?)^```/ms.exec(text)[1]);
  });

  test("gives text as it was and numbers as numbers, and no shell reads its arguments", () => {
    const fields = ["t=h1", "n=count(//p)", "s=concat('$(touch ran) `touch ran` * ; ', \"'\")"].flatMap((field) => [
      "-f",
      field,
    ]);
    const { rows, warning, has, error } = called([0, 1, 2, 3], [...fields, "--carry", "name"]);
    expect(rows, error).toMatchObject(
      TITLES.map((t, n) => ({ t, n, s: "$(touch ran) `touch ran` * ; '", status: 200, name: "Zoë, Ltd", error: null })),
    );
    expect(warning).toBeNull();
    expect(has("ran")).toBe(false);
  });

  test('keeps a lone "NA" as text, and gives no rows where there are none', () => {
    expect(called([0], ["-f", "t=h1"]).rows).toMatchObject([{ t: "NA" }]);
    expect(called([0], ["-f", "t=h1", "--containing", "nowhere"])).toMatchObject({ rows: [] });
  });

  test("gives the rows with a warning that names the input that failed", () => {
    const { rows, warning, error } = called([1, "missing"], ["-f", "t=h1"]);
    expect(rows, error).toMatchObject([{ t: "=1+1" }, { t: null, error: expect.any(String) }]);
    expect(warning).toContain(urlOf("missing"));
  });

  test("gives no rows of a run that broke off, and says where they are", () => {
    const { error, has } = called([1, "other", 2], ["-f", "t=h1", "--max-empty", "1"]);
    expect(error).toMatch(/broke off\. Its rows so far are in rows\.jsonl.*"t"/s);
    expect(has("rows.jsonl")).toBe(true);
  });

  test("passes on what is wrong with a flag", () => {
    expect(called([1], ["-f", "t=h1["]).error).toMatch(/backtrawl failed\..*not valid/s);
  });
});
