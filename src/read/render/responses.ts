// A capture, as the response that the browser is given.

import { isFiled } from "../../archives/addresses.js";
import { decodePage, isXhtml, pageEncoding } from "../../formats/html/encoding.js";
import { type HeaderFields, isHtml, isSuccess } from "../../model/capture.js";
import { type Cookies, pairsIn } from "../../net/cookies.js";
import { type AgentSetup, CLOCK_MODULE, SHARED_WORKER_MARK, WORKER_MARK } from "./protocol.js";
import type { LoadedCapture } from "./sources.js";
import { agentScript } from "./tab.js";

export interface BrowserResponse {
  status: number;
  headers?: HeaderFields;
  body?: Buffer;
}

/** These describe the bytes as they were sent, or would make the browser store, fetch or start something by itself. */
const LEFT_OUT = new Set(
  `content-length content-encoding transfer-encoding content-disposition set-cookie cache-control link refresh alt-svc
  nel report-to reporting-endpoints speculation-rules clear-site-data strict-transport-security www-authenticate
  proxy-authenticate accept-ch critical-ch cross-origin-opener-policy cross-origin-embedder-policy origin-agent-cluster
  document-isolation-policy access-control-max-age`.split(/\s+/),
);

export const NO_CONTENT: BrowserResponse = { status: 204 };
/** Stands for an image that is skipped. A page may take an image that fails for a reason to change. */
export const BLANK_IMAGE: BrowserResponse = {
  status: 200,
  headers: { "content-type": "image/gif", "access-control-allow-origin": "*" },
  body: Buffer.from("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7", "base64"),
};

export function responseOf({ head, body }: LoadedCapture): BrowserResponse {
  const headers = Object.entries(head.headers).filter(([name]) => !LEFT_OUT.has(name));
  return { status: head.status, headers: Object.fromEntries(headers), body };
}

/** A page in the encoding that it has without a browser, whose own guess goes by the machine's language. */
export function documentResponse(capture: LoadedCapture, chosenEncoding?: string): BrowserResponse {
  const { status, headers, body = Buffer.alloc(0) } = responseOf(capture);
  const type = headers?.["content-type"];
  if (type && !isHtml(type)) return { status, headers, body };
  // A browser shows nothing of XHTML past its first mistake.
  const [bytes, encoding] = isXhtml(type)
    ? [Buffer.from(decodePage(body, type, chosenEncoding)), "utf-8"]
    : [body, pageEncoding(body, type, chosenEncoding)];
  const policy = headers?.["content-security-policy"]?.replace(/(?<=^|[;,])\s*sandbox\b[^;,]*/gi, "");
  // A sandbox would stop the agent along with the page's own scripts.
  const hasNoScripts = /(^|[;,])\s*sandbox\b(?![^;,]*allow-scripts)/i.test(headers?.["content-security-policy"] ?? "");
  const html = {
    ...headers,
    "content-type": `text/html; charset=${encoding}`,
    // Old pages set `document.domain` to reach their frames.
    "origin-agent-cluster": "?0",
    "content-security-policy": hasNoScripts ? `${policy}\nscript-src 'none'` : policy,
  };
  return { status: isSuccess(status) ? 200 : status, headers: html, body: bytes };
}

/** Lets the origin that asks do all that it asks for. */
export function allowing(asked: Record<string, string>): HeaderFields {
  return {
    "access-control-allow-origin": asked.origin,
    "access-control-allow-credentials": asked.origin && "true",
    "access-control-allow-methods": asked["access-control-request-method"],
    "access-control-allow-headers": asked["access-control-request-headers"],
  };
}

/**
 * Whether a capture can't tell if the page was allowed to read it. Servers name the origin that asks, which was another
 * page's or none when it was captured, and archives on the web may drop the header.
 */
export function mayHaveAllowed({ head: { headers } }: LoadedCapture, archive: string): boolean {
  const allowed = headers["access-control-allow-origin"];
  return allowed !== "*" && (allowed !== undefined || !isFiled(archive) || /origin/i.test(headers.vary ?? ""));
}

/** In the form of the DevTools protocol, which refuses a whole response for one header that it doesn't like. */
export function protocolHeaders(headers: HeaderFields = {}): { name: string; value: string }[] {
  return Object.entries(headers).flatMap(([name, values]) =>
    /^[\w!#$%&'*+.^`|~-]+$/.test(name) && values !== undefined
      ? values.split("\n").map((value) => ({ name, value: value.replace(/[\0\r]/g, " ") }))
      : [],
  );
}

/** A worker's script, as its fragment tells, with the code that sets its clock. Any other body is left as it is. */
export function withWorkerClock(body: Buffer | undefined, fragment: string, setup: AgentSetup): Buffer | undefined {
  const isShared = fragment.startsWith(SHARED_WORKER_MARK);
  if (!body || !(isShared || fragment.startsWith(WORKER_MARK))) return body;
  const start = fragment.endsWith("-module")
    ? `import "${CLOCK_MODULE}${isShared ? "?shared" : ""}";`
    : agentScript(setup, isShared);
  return Buffer.concat([Buffer.from(start), body]);
}

/** A live site's cookies stay in the Reader's jar. The browser gets copies of those that scripts may read. */
export class LentCookies {
  /** By origin, name and scope. */
  readonly #lines = new Map<string, string>();
  readonly #pairs = new Set<string>();

  constructor(private readonly jar: Cookies) {}

  /** The `Set-Cookie` lines for those of this URL that the browser doesn't have yet. */
  lend(url: string): string | undefined {
    const { origin } = new URL(url);
    const fresh = this.jar.forScripts(url).filter(({ name, line }) => this.#lines.get(`${origin} ${name}`) !== line);
    for (const { name, pair, line } of fresh) {
      this.#lines.set(`${origin} ${name}`, line);
      this.#pairs.add(pair);
    }
    return fresh.map(({ line }) => line).join("\n") || undefined;
  }

  /** What scripts have set, of the browser's `Cookie` header. */
  ofScripts(header = ""): string {
    return pairsIn(header)
      .filter((pair) => !this.#pairs.has(pair))
      .join("; ");
  }
}
