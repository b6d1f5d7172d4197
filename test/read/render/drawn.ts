import { afterAll } from "vitest";
import { headOf, readBody } from "../../../dist/model/capture.js";
import { flawError } from "../../../dist/model/flaws.js";
import { Reader } from "../../../dist/read/reader.js";

export const typed = (type: string, body: string | Uint8Array, headers = {}) => ({
  headers: { "content-type": type, ...headers },
  body,
});
export const js = (code: string, headers = {}) => typed("text/javascript", code, headers);
export const json = (value: unknown, headers = {}) => typed("application/json", JSON.stringify(value), headers);

/** A page whose script can `show` texts. It has a heading of its own, so it never counts as blank. */
export const app = (code: string, more = "") =>
  `<!doctype html><h1>App</h1><div id="out"></div>${more}<script>
    const show = (text) => out.append(Object.assign(document.createElement("output"), { textContent: text }));
    const get = (url, how) => fetch(url, how).then((response) => response.text());
    (async () => { ${code} })();
  </script>`;

/** Draws pages with one browser, which lasts until the file's tests are over. */
export function drawer() {
  const options = { mode: "live-only" as const, archives: [], siteWaits: [], within: 30 * 86_400_000 };
  const reader = new Reader(options);
  afterAll(() => reader.close());
  return async (request: string | object, { timeout = 60, render = {}, ...how }: Record<string, unknown> = {}) => {
    Object.assign(options, { timeout, render: { scroll: 0, ...(render as object) } });
    const capture = await reader.page(typeof request === "string" ? { url: request } : (request as never));
    const drawn = await reader.draw(headOf(capture), await readBody(capture), how);
    const html = drawn.body.toString();
    const shown = [...html.replace(/<script>.*?<\/script>/gs, "").matchAll(/<output>([^<]*)<\/output>/g)].map(
      ([, text]) => text,
    );
    return { ...drawn, html, shown, error: flawError(drawn.head.flaws) };
  };
}
