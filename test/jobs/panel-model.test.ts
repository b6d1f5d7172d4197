// Random archives, read in every way, against a simple model. `PANEL_SEEDS=1-500` tries more of them.
import { join } from "node:path";
import { expect, test } from "vitest";
import { scrape } from "../../dist/index.js";
import { scratchFolder } from "../support/folder.js";
import { all } from "../support/lists.js";
import { type Made, modelChanges, modelPages, modelPanel, type Study } from "../support/panel-model.js";
import { archiveOf, dice, filesOf, isoOf, randomSites, randomStudy } from "../support/random-archive.js";

const [first, last = first] = (process.env.PANEL_SEEDS ?? "1-15").split("-").map(Number);
const seeds = Array.from({ length: last - first + 1 }, (_, n) => first + n);

function made(seed: number) {
  const random = dice(seed);
  const study = randomStudy(random);
  return { random, study, ...randomSites(study, random) };
}

const optionsOf = ({ from, to, per, pick, changes }: Study) => ({
  from: isoOf(from),
  to: isoOf(to),
  per,
  pick,
  changes,
  fields: { title: "h1" },
  threads: 1,
});

const lineOfPage = ({ url, at, title }: Made) => `${url} ${isoOf(at)} ${title}`;
const lineOfRow = ({ url, date, title }) => `${url} ${date} ${title}`;

const linesOf = (panel) => panel.map((row) => `${row.input} ${row.period} ${row.error ? "error" : lineOfRow(row)}`);

/** The model's lines. Where it leaves a choice, the line that was found is taken if it is one of them. */
const expectedLines = (model: ReturnType<typeof modelPanel>, found: string[]) =>
  model.map(({ input, period, outcomes }, n) => {
    const allowed = outcomes.map((page) => `${input} ${period} ${page ? lineOfPage(page) : "error"}`);
    return allowed.includes(found[n]) ? found[n] : allowed.join(" OR ");
  });

test.each(seeds)("an archive, its collection and plain files give the model's panel (seed %i)", async (seed) => {
  const { random, study, inputs, captures } = made(seed);
  const options = { ...optionsOf(study), panel: true, via: study.via ? "privacy|datenschutz" : undefined };
  const panelFrom = (archive: string, more = {}) =>
    all(scrape(inputs, { ...options, changes: false, archive, ...more }));
  const asked = JSON.stringify(options);

  const { address } = await archiveOf(captures);
  const collection = join(scratchFolder(), "kept");
  const panel = await panelFrom(address, { collection });
  const lines = linesOf(panel);
  const model = modelPanel(inputs, captures, study);
  expect(lines, `the archive, ${asked}`).toEqual(expectedLines(model, lines));
  const kept = await panelFrom(collection);
  expect(linesOf(kept), `its collection, ${asked}`).toEqual(lines);

  // A file gives the very capture that it holds, so a row may differ from the archive's where that one was swapped.
  const { folder } = filesOf(captures, random);
  const filed = await panelFrom(folder);
  const filedLines = linesOf(filed);
  const asFiled = captures.map((capture) => ({ ...capture, swappedFor: undefined }));
  const expected = expectedLines(modelPanel(inputs, asFiled, study), filedLines);
  expect(filedLines, `plain files, ${asked}`).toEqual(expected);
  const unswapped = (some: string[]) => some.filter((_, n) => !model[n].isSwapped);
  expect(unswapped(filedLines), `plain files beside the archive, ${asked}`).toEqual(unswapped(lines));

  const statuses = model.flatMap(({ errorPage }) => errorPage?.status ?? []);
  for (const [source, rows] of Object.entries({ panel, kept, filed })) {
    const found = rows.filter((_, n) => model[n].errorPage).map(({ status }) => status);
    expect(found, `archived errors in ${source}, ${asked}`).toEqual(statuses);
  }

  if (!study.changes) return;
  const [source, whole] = random.oneOf([address, panel], [collection, panel], [folder, filed]);
  const changes = await panelFrom(source, { changes: true });
  expect(linesOf(changes), `changes in ${source}, ${asked}`).toEqual(linesOf(modelChanges(whole)));
});

test.each(seeds)("whole files in any order give the model's pages (seed %i)", async (seed) => {
  const { random, study, captures } = made(seed);
  for (const capture of captures) capture.title ??= "Untitled";
  const everyCapture = study.changes && random.chance(50);
  const options = { ...optionsOf(study), ...(everyCapture && { per: undefined, pick: undefined }) };
  const rows = await all(scrape(filesOf(captures, random).files, options));
  const expected = modelPages(captures, study, { everyCapture });
  expect(rows.map(lineOfRow).sort(), JSON.stringify(options)).toEqual(expected.map(lineOfPage).sort());
});
