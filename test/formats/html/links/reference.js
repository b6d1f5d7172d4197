// The slow, plain way to the same links: decode the whole page, run parse5's tokenizer, and give each link to `URL`.
import { legacyHookDecode } from "@exodus/bytes/encoding.js";
import { percentEncodeAfterEncoding } from "@exodus/bytes/whatwg.js";
import { Tokenizer, TokenizerMode } from "parse5";

const HREF = ["a", "link", "area", "base"];
const SRC = ["img", "script", "embed", "source", "frame", "iframe", "track"];
const MODES = new Map([
  ["script", TokenizerMode.SCRIPT_DATA],
  ["style", TokenizerMode.RAWTEXT],
  ["xmp", TokenizerMode.RAWTEXT],
  ["title", TokenizerMode.RCDATA],
  ["textarea", TokenizerMode.RCDATA],
  ["plaintext", TokenizerMode.PLAINTEXT],
]);

function writtenLinks(html) {
  const found = [];
  const ignore = () => {};
  let svgDepth = 0;
  const tokenizer = new Tokenizer(
    {},
    {
      onStartTag({ tagName, attrs, selfClosing }) {
        const wanted = HREF.includes(tagName) ? "href" : SRC.includes(tagName) && "src";
        const attribute = attrs.find(({ name }) => name === wanted);
        if (attribute) found.push({ tag: tagName, value: attribute.value });
        if (tagName === "svg" && !selfClosing) svgDepth++;
        tokenizer.inForeignNode = svgDepth > 0;
        if (MODES.has(tagName) && !(selfClosing && svgDepth > 0)) tokenizer.state = MODES.get(tagName);
      },
      onEndTag({ tagName }) {
        if (tagName === "svg" && svgDepth > 0) svgDepth--;
        tokenizer.inForeignNode = svgDepth > 0;
      },
      onComment: ignore,
      onDoctype: ignore,
      onEof: ignore,
      onCharacter: ignore,
      onNullCharacter: ignore,
      onWhitespaceCharacter: ignore,
    },
  );
  tokenizer.write(html, true);
  return found;
}

function parse(value, base, encoding) {
  // Unlike the standard, Node drops the empty query of a base.
  const url = /^[\0- ]*(#|$)/.test(value)
    ? new URL(base.split("#")[0] + value.replace(/^[\0- ]+/, ""))
    : URL.parse(value, base);
  const query = /^[^?#]*\?([^#]+)/.exec(value.replace(/[\0- ]+$|[\t\n\r]/g, ""))?.[1];
  if (url && query && /[\u0080-\uffff]/.test(query) && !/^UTF|replacement/.test(encoding)) {
    url.search = `?${percentEncodeAfterEncoding(encoding, query, ` "#'<>`)}`;
  }
  return url;
}

export function referenceLinks(bytes, pageUrl, encoding) {
  const found = writtenLinks(legacyHookDecode(bytes, encoding));
  const declared = parse(found.find(({ tag }) => tag === "base")?.value ?? "", pageUrl, encoding);
  const base = declared && !["data:", "javascript:"].includes(declared.protocol) ? declared.href : pageUrl;
  const links = found
    .filter(({ tag, value }) => tag !== "base" && /[^\0- ]/.test(value))
    .map(({ tag, value }) => ({ tag, target: parse(value, base, encoding)?.href ?? "" }))
    .filter(({ target }) => /^https?:/.test(target));
  return { targets: links.map(({ target }) => target), tags: links.map(({ tag }) => tag) };
}
