/** The http(s) URL that the text names, or undefined. */
export function webUrl(text: string, base?: string): URL | undefined {
  const url = URL.parse(text, base);
  return url && (url.protocol === "http:" || url.protocol === "https:") ? url : undefined;
}

/** The same for a text that may begin with its host, as archives allow. */
export const webUrlOrHost = (text: string): URL | undefined => webUrl(text) ?? webUrl(`http://${text}`);

export function withoutFragment(url: string): string {
  const hash = url.indexOf("#");
  return hash < 0 ? url : url.slice(0, hash);
}

/** Text that was read as Latin-1, with each byte above ASCII as its percent-escape, which is right in any encoding. */
export function withBytesEscaped(text: string): string {
  return text.replace(/[\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase()}`);
}

/** `/%7Eann` and `/~ann` are one path, and so are `%c3` and `%C3`. */
export function withPlainEscapes(text: string): string {
  if (!text.includes("%")) return text;
  return text.replace(/%[0-9a-f]{2}/gi, (escaped) => {
    const character = String.fromCharCode(Number.parseInt(escaped.slice(1), 16));
    return /[\w.~-]/.test(character) ? character : escaped.toUpperCase();
  });
}

/** Takes `user:password@` out of every URL in the text, so that it can go into a file, a log or an error. */
export function withoutCredentials(text: string): string {
  return text.includes("@") ? text.replace(/(:\/\/)[^/?#\s]*@/g, "$1") : text;
}

/** What stays the same for one page whatever its scheme, `www.` or fragment. Takes a serialized URL. */
export function pageKey(url: string): string {
  return withoutFragment(url).replace(/^https?:\/\/(www\.)?/, "");
}

/** The same for a page in an archive, which also takes no notice of letter case and a closing slash. */
export function archivedPageKey(url: string): string {
  const [, path = "", query = ""] = /^([^?]*)(.*)$/s.exec(pageKey(url).toLowerCase()) ?? [];
  return (path.indexOf("/") < path.length - 1 && path.endsWith("/") ? path.slice(0, -1) : path) + query;
}

/** Whether two URLs that an index takes for one differ in the letter case of their path or query, as two pages may. */
export function differInCase(a: string, b: string): boolean {
  if (a === b) return false;
  const [first = "", second = ""] = [a, b].map((url) =>
    withoutFragment(url)
      .replace(/^\w+:\/\/[^/?]*|\/(?=\?|$)/g, "")
      .replace(/%[\da-f]{2}/gi, (byte) => byte.toUpperCase()),
  );
  return first !== second && first.toLowerCase() === second.toLowerCase();
}

/** Every byte of the text, in UTF-8, as its percent-escape. */
export const percentEncoded = (text: string): string =>
  Array.from(Buffer.from(text), (byte) => `%${byte.toString(16).toUpperCase().padStart(2, "0")}`).join("");

/** From the `#` on. Empty if there is none. */
export const fragmentOf = (url: string): string => url.slice(withoutFragment(url).length);

/** A fragment such as `#/about` or `#page=2`, which names a view of an app and no place in a page. Else empty. */
export const viewOf = (url: string): string => (/[/!=]/.test(fragmentOf(url)) ? fragmentOf(url) : "");
