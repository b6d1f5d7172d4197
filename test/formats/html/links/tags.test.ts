import { expect, test } from "vitest";
import { SoughtTags, TagReader } from "../../../../dist/formats/html/links/tags.js";

const ANCHORS = new SoughtTags(["a"], new Map([["a", "href"]]));
const readerOf = (html) => new TagReader(Buffer.from(html));
const valueAt = (reader) => reader.page.slice(reader.valueStart, reader.valueEnd);

function addresses(html) {
  const [reader, found] = [readerOf(html), []];
  while (reader.nextOf(ANCHORS)) found.push(valueAt(reader));
  return found;
}

test.each([63, 64, 65, 128, 1000])("a tag with %i attributes before its address keeps them all", (count) => {
  const html = `<a ${Array.from({ length: count }, (_, index) => `n${index}=">"`).join(" ")} href=x href=y /><a href=z>`;
  expect(addresses(html)).toEqual(["x", "z"]);
  const [reader, places] = [readerOf(html), []];
  reader.nextToken(places);
  expect(reader.attributes()).toHaveLength(count + 2);
  expect(places).toEqual(reader.attributes().slice(0, -1));
  expect([reader.attribute("n0"), reader.attribute("href"), reader.selfClosing]).toEqual([">", "x", true]);
});

test.each([
  ["one name", () => "a A", 1],
  ["different names", (index) => `a${index}`, 11_000],
])("a tree builder gets a short list of a tag's 100,000 attributes with %s", (_, name, most) => {
  const [reader, places] = [readerOf(`<p ${Array.from({ length: 100_000 }, (_, n) => name(n)).join(" ")}><b>`), []];
  reader.nextToken(places);
  expect(places.length).toBeLessThanOrEqual(most);
  expect(reader.nextToken() && reader.name).toBe("b");
});

test.each([
  ['<p title="1 > 0 <a href=no>">', []],
  ['<p title = "> <a href=no>">', []],
  ["<p title='say \"hi\"> <a href=no>'>", []],
  ['<p a="b" c="><a href=no>">', []],
  ['<p a=b="><a href=yes>">', ["yes"]],
  ['<p a="b="><a href=yes>', ["yes"]],
  ['<p="><a href=yes>">', ["yes"]],
])("a tag that is passed over ends where the standard ends it: %s", (html, expected) => {
  expect(addresses(`${html}<a href=last>`)).toEqual([...expected, "last"]);
});

test("readers of different pages can take turns, also with a page that is larger than the scanner's memory", () => {
  const small = readerOf("<a href=1 id=one><a href=2>");
  const huge = readerOf(`<a href=3>${"x".repeat(9_000_000)}<a href=4>`);
  const found = [small, huge, small, huge].map((reader) => {
    const id = reader.attribute("id");
    return reader.nextOf(ANCHORS) && [id, valueAt(reader)];
  });
  expect(found).toEqual([
    [undefined, "1"],
    [undefined, "3"],
    ["one", "2"],
    [undefined, "4"],
  ]);
});

test("nothing of a longer page is read as part of the next", () => {
  const html = '<!-- --><script>"<!--"</script><p title="a"><a href="whole">';
  for (let length = 0; length < html.length; length++) {
    expect(addresses(html)).toEqual(["whole"]);
    expect(addresses(html.slice(0, length))).toEqual([]);
  }
});

test("a page whose reader other pages keep interrupting is not copied again each time", () => {
  const outer = readerOf(`<a href=x>${"y".repeat(1000)}`.repeat(1000));
  const { page } = outer;
  let [tags, copies] = [0, 0];
  for (let before = page.scanner(); outer.nextOf(ANCHORS); tags++) {
    expect(valueAt(outer)).toBe("x");
    const { pageId } = before;
    expect(addresses("<a href=inner>")).toEqual(["inner"]);
    if (before.pageId !== pageId) copies++;
    before = page.scanner();
  }
  expect(tags).toBe(1000);
  expect(copies).toBeGreaterThan(0);
  expect(copies).toBeLessThan(10);
});
