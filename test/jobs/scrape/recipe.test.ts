import { expect, test } from "vitest";
import { withRecipe } from "../../../dist/jobs/scrape/recipe.js";
import { saved } from "../../support/links.js";

const read = (json) => withRecipe({ recipe: saved(json, "recipe.json") });

test.each([
  ['{"fields": {"author": ".by", "author": "address"}}', '"author" is there twice'],
  ['{"maxEmpty": 1, "max-empty": 2}', "are the same option"],
  ['{"at": 2020.10}', '"at" must be a date, such as 2020 or "2020-10"'],
  ['{"Version": 2}', "newer backtrawl"],
  ['{\n"each": “p”\n}', /^The recipe .* Unexpected token '“'.* Mend it/],
])("%j is refused, and not read as something else", (json, problem) => {
  expect(() => read(json)).toThrow(problem);
});

test("a key may come again in another object, or inside a text", () => {
  const fields = { each: 'a[title="each"]', b: '{"each": 1}' };
  expect(read(JSON.stringify({ fields, each: "p" }))).toMatchObject({ fields, each: "p" });
});
