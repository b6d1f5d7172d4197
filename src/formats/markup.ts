import { escapeUTF8 } from "entities";

/** Text as it may stand in XML or HTML, in an attribute too. Characters that XML forbids become U+FFFD. */
export function escaped(text: string | number): string {
  return escapeUTF8(String(text).replace(/[^\t\n\r\x20-\uD7FF\uE000-\uFFFD\u{10000}-\u{10FFFF}]/gu, "\uFFFD"));
}

/** A picture in this format: as it is for `svg`, and else in a page that loads nothing. */
export function pictureAs(format: string, title: string, svg: string): string {
  if (format === "svg") return svg;
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>${escaped(title)}</title>
<style>body { margin: 2rem auto; width: fit-content; max-width: 100% } svg { max-width: 100%; height: auto }</style>
${svg}</html>
`;
}
