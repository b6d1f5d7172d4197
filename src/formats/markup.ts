import { escapeUTF8 } from "entities";

/** Text as it may stand in XML or HTML, in an attribute too. Characters that XML forbids become U+FFFD. */
export function escaped(text: string | number): string {
  return escapeUTF8(String(text).replace(/[^\t\n\r\x20-\uD7FF\uE000-\uFFFD\u{10000}-\u{10FFFF}]/gu, "\uFFFD"));
}

/** A page that shows one picture, and loads nothing. */
export function picturePage(title: string, svg: string): string {
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>${escaped(title)}</title>
<style>body { margin: 2rem auto; width: fit-content; max-width: 100% } svg { max-width: 100%; height: auto }</style>
${svg}</html>
`;
}
