// What the tree's test and its fuzzer share.
import assert from "node:assert/strict";
import fc from "fast-check";
import { parse } from "parse5";
import { parsePage } from "../../../dist/formats/html/tree.js";

const TAGS =
  `p b a pre listing table tr td caption colgroup svg math mi desc foreignObject script style title textarea xmp
  iframe noembed noframes noscript plaintext select option template frameset frame head body html br DIV É`.split(
    /\s+/,
  );

const piece = fc.oneof(
  fc.constantFrom(
    ...TAGS.flatMap((tag) => [`<${tag}>`, `<${tag}>`, `</${tag}>`, `<${tag}/>`, `<${tag} `, `</${tag} `]),
  ),
  fc.constantFrom(
    ...['<a x="', "<b x='", " x=", " X=1", " é=é", " viewbox", '"', "'", '">', "/>", "</", "</>", "<?", "<!"],
    ...["<!--", "-->", "--!>", "<!-->", "<![CDATA[", "]]>", "<!DOCTYPE html>", '<!doctype html public "', "a b "],
    ...["&amp;", "&amp", "&not", "&notit;", "&#10;", "&#13;", "&#32;", "&#0;", "&#x80;", "&#xD800;", "&#", "\r\n"],
  ),
  fc.constantFrom(..."<>&-=/!]x \n\r\t\f\0é😀\uFEFF"),
);

/** Markup that takes the tokenizer through all its states, and the tree builder through all its modes. */
export const tagSoup = fc.array(piece, { maxLength: 25, size: "max" }).map((pieces) => pieces.join(""));

/** All that a tree holds, text nodes and namespaces too, which serializing would hide. */
const shapeOf = (tree) => JSON.stringify(tree, (key, value) => (key === "parentNode" ? undefined : value));

/** Throws unless the page gets the tree that parse5 alone gives it. */
export function assertSameTree(page, scriptingEnabled = false) {
  assert.equal(shapeOf(parsePage(page, undefined, { scriptingEnabled })), shapeOf(parse(page, { scriptingEnabled })));
}
