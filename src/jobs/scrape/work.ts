import { documentKind } from "../../formats/document-kind.js";
import type { Article, ArticleSource } from "../../formats/html/article.js";
import { undecodableFlaw, utf8Page } from "../../formats/html/encoding.js";
import { compileFields } from "../../formats/html/fields/extract.js";
import { type AddressResolver, addressResolver } from "../../formats/html/links/find.js";
import { ENCODED_REPLACEMENT } from "../../formats/html/links/resolve.js";
import { visibleText } from "../../formats/html/scanned/visible-text.js";
import { isPlaceholder, shellFlaw } from "../../formats/html/shell.js";
import { parsePage } from "../../formats/html/tree.js";
import { dateCell, knownDate } from "../../model/dates.js";
import { type Flaw, flawError } from "../../model/flaws.js";
import type { PageWork } from "../../run/page-work.js";
import { onlyContaining } from "./containing.js";
import { DIFF_COLUMNS, type FieldMatches, quoted, type ScrapePlan, TABLE } from "./plan.js";
import { asOneTable } from "./table.js";

type Value = string | null;

const mayBeUndecodable = (value: Value): boolean =>
  value !== null && (value.includes("\uFFFD") || ENCODED_REPLACEMENT.test(value));

export async function pageWork(plan: ScrapePlan): Promise<PageWork<FieldMatches>> {
  return onlyContaining(plan, await fieldWork(plan));
}

async function fieldWork(plan: ScrapePlan): Promise<PageWork<FieldMatches>> {
  const { names, required } = plan;
  const extract = await compileFields(plan);
  const article = plan.article ? await import("../../formats/html/article.js") : undefined;
  const blank = plan.diff ? DIFF_COLUMNS.map(() => null) : [];
  const selected = Object.keys(plan.fields);

  /** A shell has a title and may have a date, so of the article only the text counts as a find. */
  const isFind = (column: number): boolean => {
    const name = names[column];
    return name === undefined || name === "text" || selected.includes(name);
  };

  const languageOf = plan.readsDocuments && (await import("../../formats/language.js")).languageOf;

  const cellsOf = (found: Article | undefined): Map<string, string | null> =>
    new Map(Object.entries({ ...found, language: (found?.text && languageOf?.(found.text)) || null }));

  function valuesIn(
    page: string | Buffer,
    source: ArticleSource,
    resolve: AddressResolver,
  ): FieldMatches & { columns: (Value | Value[])[]; length: number } {
    const document = parsePage(page);
    const { rows, uneven: counts, tables } = extract(document, resolve);
    const table = tables && asOneTable(tables);
    const found = cellsOf(article?.readArticle(document, source));
    const missing = required.filter((name) =>
      tables && name === TABLE ? !table : rows.every((row) => row[selected.indexOf(name)] === null),
    );
    const listed = Object.entries(counts ?? {}).map(([name, count]) => `"${name}" ${count}`);
    const uneven = counts && `--split found different numbers of matches (${listed.join(", ")})`;
    // Rows from counts that differ would pair values that don't belong together.
    const written = uneven || rows.length === 0 || selected.length === 0 ? [[]] : rows;
    const columns = names.map((name) => written.map((row) => row[selected.indexOf(name)] || found.get(name) || null));
    if (!table) return { columns, length: written.length, missing, uneven };
    const { headers, otherHeaders } = table;
    const hasBodyRows = table.rows.length > 0;
    const body = hasBodyRows ? table.rows : [[]];
    const fields = columns.map(([value = null]) => value);
    const cells = headers.map((_, column) => body.map((row) => row[column] || null));
    return { columns: [...fields, ...cells], length: body.length, missing, headers, hasBodyRows, otherHeaders };
  }

  return async ({ url, date: captured, readFrom, status, headers, flaws }, body) => {
    const info = { url, contentType: headers["content-type"], encoding: plan.encoding };
    const date = knownDate(captured);
    const leading = [url, dateCell(captured), readFrom, status];
    if (plan.readsDocuments && documentKind(body, info.contentType) !== "html") {
      const { article, flaw } = await (await import("./document.js")).documentArticle(body, info, date);
      const found = cellsOf(article);
      const error = flawError(flaws, flaw)?.message ?? null;
      // It has no note, since it says nothing about the selectors.
      const cells = [...leading, ...names.map((name) => found.get(name) ?? null), ...blank, error];
      return { batch: { length: 1, cells }, flaw };
    }
    const page = utf8Page(body, info.contentType, info.encoding);
    const { columns, length, ...note } = valuesIn(page, { url, date }, addressResolver(body, info));
    const { missing, uneven, otherHeaders } = note;
    const allValuesIn = (text: string): unknown =>
      valuesIn(text, { url, date }, addressResolver(Buffer.from(text), { ...info, encoding: "utf-8" }));
    const values = [...columns, note.headers ?? []].map((column) => [column].flat());
    let flaw: Flaw | undefined;
    if (values.some((column) => column.some(mayBeUndecodable))) flaw = await undecodableFlaw(body, info, allValuesIn);
    else if (values.every((column, at) => !isFind(at) || column.every((value) => isPlaceholder(value ?? ""))))
      flaw = shellFlaw(body, visibleText(body, info));
    // A panel never breaks off, so its rows must say what a break-off would.
    const unmatched = plan.isPanel && missing.length > 0 && `${quoted(missing)} matched nothing`;
    const mismatch = uneven || otherHeaders || unmatched;
    const error = [flawError(flaws, flaw)?.message, mismatch && `${mismatch}.`].filter(Boolean).join(" ");
    const cells = [...leading, ...columns, ...blank, error || null];
    const isRoutine = !mismatch && required.every((name) => values[names.indexOf(name)]?.some(Boolean));
    return { batch: { length, cells }, note, flaw, isRoutine: isRoutine && missing.length === 0 };
  };
}
