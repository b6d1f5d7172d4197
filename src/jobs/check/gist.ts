// Reduces a page to what the verdicts need.

import { unescape as decoded } from "node:querystring";
import { documentText } from "../../formats/document.js";
import { documentKind } from "../../formats/document-kind.js";
import { readArticle } from "../../formats/html/article.js";
import { decodePage } from "../../formats/html/encoding.js";
import { isLoginForm } from "../../formats/html/login-page.js";
import { onwardAddress, onwardPageOf } from "../../formats/html/onward.js";
import { shellFlaw } from "../../formats/html/shell.js";
import { isHidden, textOf } from "../../formats/html/text.js";
import { bodyOf, isElement, parsePage, walk } from "../../formats/html/tree.js";
import { shinglesOf } from "../../formats/simhash.js";
import type { CaptureHead } from "../../model/capture.js";
import { isChallenge } from "../../read/challenge.js";
import type { Gist, Wording } from "./likeness.js";

/** The frame of a page that a script fills has less main text than this. */
const FEW_CHARACTERS = 400;
const EMPTY_APP = /<(div|main)\s[^<>]{0,200}?\bid=["']?(root|app|__next|__nuxt)\b[^<>]{0,200}>\s*<\/\1|<app-root\b/i;
/** Times of day, and the numbers that servers give to requests. */
const SERIAL = /\b\d\d?:\d\d(:[\d.]+)?|\b(?=[\w-]{0,40}\d)[\w-]{8,}/g;
const MISSING =
  /\b(error 404|404 error)\b|^404$|not found|(can.?t|cannot|could ?n.t|not) be found|nicht gefunden|introuvable|non trouv|n[oã]o? encontrad|non trovat|niet gevonden|не найден|見つかりません|不存在/i;

/** A text of one or two words is padded to make one run. */
function runsOf(text: string): Uint32Array {
  const shingles = shinglesOf(text);
  return shingles.length > 0 ? shingles : shinglesOf(`${text} x x`);
}

const distinct = (shingles: Uint32Array): Uint32Array => Uint32Array.from(new Set(shingles)).sort();

function wordingOf(mainText: string, shingles: Uint32Array): Wording | undefined {
  const all = distinct(shingles);
  const known = new Set(all);
  // The main text joins paragraphs that have other text between them on the page.
  const main = distinct(runsOf(mainText)).filter((hash) => known.has(hash));
  return all.length > 0 ? { main: main.length > 0 ? main : all, all } : undefined;
}

/** Matches a URL's path and its last part, however a page spells the signs between their words. */
function echoOf(addresses: string[]): RegExp {
  const spellings = addresses.flatMap((address) => {
    const { pathname, search } = new URL(address);
    const last = pathname.split("/").findLast(Boolean) ?? "";
    return [pathname + search, pathname, last, last.replace(/\.\w+$/, "")].flatMap((text) => [text, decoded(text)]);
  });
  const patterns = spellings.map((text) => text.match(/[\p{L}\p{N}]+/gu)?.join("[^\\p{L}\\p{N}]{1,3}") ?? "");
  const longestFirst = [...new Set(patterns)].filter(Boolean).sort((a, b) => b.length - a.length);
  return new RegExp(`(?<![\\p{L}\\p{N}])(?:${longestFirst.join("|") || "$^"})(?![\\p{L}\\p{N}])`, "giu");
}

function gistOfText(main: string, all: string, headings: string, addresses: string[]): Gist {
  const echo = echoOf(addresses);
  const general = (text: string): string => text.replace(echo, " ").replace(SERIAL, " ");
  const shingles = runsOf(general(all));
  const template = wordingOf(general(main), shingles);
  const words =
    general(headings)
      .toLowerCase()
      .match(/[\p{L}\p{N}]+/gu) ?? [];
  const saysMissing = MISSING.test(words.join(" "));
  return {
    text: wordingOf(main, runsOf(all)),
    template: template && { ...template, shingles, headings: words.join(" "), saysMissing },
  };
}

/** `asked` is the URL that led to the page. Throws as `documentText` does. */
export async function gistOf(body: Buffer, page: CaptureHead, asked: string): Promise<Gist> {
  const { url, headers } = page;
  const contentType = headers["content-type"];
  if (isChallenge(page, body)) return { isChallenge: true };
  const kind = documentKind(body, contentType);
  if (!kind) return {};
  if (kind !== "html") {
    const { text, flaw } = await documentText(body, { contentType });
    return flaw ? {} : gistOfText(text, text, "", [asked, url]);
  }
  const html = decodePage(body, contentType);
  const tree = parsePage(html);
  const root = bodyOf(tree);
  const all = root ? textOf(root) : "";
  const main = readArticle(tree, { url }).text ?? "";
  const headings: string[] = [];
  walk(tree, (node) => {
    if (!isElement(node) || (node.tagName !== "title" && isHidden(node))) return;
    if (node.tagName === "title" || node.tagName === "h1") headings.push(textOf(node));
  });
  const onward = onwardAddress(body, onwardPageOf(page));
  if (onward && /<frameset\b/i.test(html)) return { onward, isFrameset: true };
  if (shellFlaw(body, all) || (main.length < FEW_CHARACTERS && EMPTY_APP.test(html))) return { onward };
  // In doubt a link is called blocked, since a form that every path gives would else pass for a soft 404.
  const isLogin = isLoginForm(html, true);
  return { ...gistOfText(main, all, headings.join(" "), [asked, url]), onward, isLogin };
}
