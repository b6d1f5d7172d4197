import type { Dispatcher } from "undici";
import { decodeBody } from "../formats/http/body.js";
import { isPlainMementoAddress } from "../model/archive.js";
import type { HeaderFields } from "../model/capture.js";
import { VERSION } from "../model/settings.js";
import { withBytesEscaped, withoutFragment } from "../model/urls.js";
import { agentFor } from "./agents.js";
import { explain } from "./faults.js";
import { type Fetcher, type FetchRequest, type FetchResponse, urlOf } from "./fetcher.js";
import { nameAsSent } from "./response-head.js";
import { abortable } from "./waiting.js";

export const USER_AGENT: string = `backtrawl/${VERSION} (research tool for web archives and live sites)`;

function requestHeaders(request: FetchRequest, userAgent: string): Record<string, string> {
  const headers: Record<string, string> = { "user-agent": userAgent, accept: "*/*" };
  for (const [name, value] of Object.entries(request.headers ?? {})) headers[name.toLowerCase()] = value;
  // A part of a compressed body can't be inflated.
  headers["accept-encoding"] ??= headers.range ? "identity" : "gzip, deflate, br";
  return headers;
}

/** Browsers send a `Location`'s raw bytes on as they are, whatever their encoding. */
function cleanLocation(location: string): string {
  return withBytesEscaped(location.replace(/^((?:https?:)?[/\\]{2,})[^/\\?#]*@/i, "$1"));
}

function responseHeaders(received: Dispatcher.ResponseData["headers"]): HeaderFields {
  const headers: Record<string, string> = {};
  for (const [given, value = ""] of Object.entries(received)) {
    const name = nameAsSent(given);
    if (!name) continue;
    if (typeof value === "string") headers[name] = value;
    else headers[name] = name === "location" ? (value[0] ?? "") : value.join(name === "set-cookie" ? "\n" : ", ");
  }
  if (headers.location) headers.location = cleanLocation(headers.location);
  return headers;
}

/** The headers by which a response's raw bytes are decoded. undici has joined the chunks already. */
export const encodingHeaders = (headers: HeaderFields): HeaderFields =>
  headers["transfer-encoding"] === "chunked" ? { ...headers, "transfer-encoding": "" } : headers;

/** The response with other bytes for its body. */
export function withRaw(
  response: Omit<FetchResponse, "raw" | "body">,
  raw: () => AsyncIterable<Uint8Array>,
): FetchResponse {
  return { ...response, raw, body: () => decodeBody(raw(), encodingHeaders(response.headers)) };
}

/** The response with its connection freed. Servers often announce a body for a redirect and never send it. */
export function withoutBody(response: FetchResponse): FetchResponse {
  response.discard();
  async function* nothing(): AsyncGenerator<Uint8Array> {}
  return { ...response, flaws: [], raw: nothing, body: nothing };
}

/** One exchange with a server, with no policy at all. `insecure` is undefined where the user has no such choice. */
export function send(userAgent: string = USER_AGENT, insecure?: boolean): Fetcher {
  return async (request) => {
    const { signal, publicOnly } = request;
    const { origin, host, href, protocol } = urlOf(request);
    const path = withoutFragment(href.slice(href.indexOf("/", protocol.length + 2)));
    // An archive is always checked, even one that is met as a site.
    const isSite = (): boolean => !isPlainMementoAddress(href);
    const fail = (error: unknown): never => {
      throw signal?.aborted ? signal.reason : explain(error, host, insecure === false && isSite());
    };
    const sent = (request.dispatcher ?? (await agentFor(publicOnly, insecure === true && isSite()))).request({
      origin,
      path,
      method: request.method?.toUpperCase() ?? "GET",
      headers: requestHeaders(request, userAgent),
      // undici takes any async iterable, though its types name only streams.
      body: (typeof request.body === "function" ? request.body() : request.body) as Dispatcher.RequestOptions["body"],
      signal,
    });
    // undici notices an abort only once it has connected.
    const { statusCode, headers, body } = await abortable(sent, signal).catch(fail);
    // A fault reaches whoever reads the body; with no reader it must not end the process.
    body.on("error", () => {});
    async function* raw(): AsyncGenerator<Uint8Array> {
      try {
        yield* body;
      } catch (error) {
        // A stream that fails keeps back what had arrived, and a short body must be as long each time.
        const arrived: Buffer | null = signal?.aborted ? null : body.read();
        if (arrived) yield arrived;
        fail(error);
      }
    }
    const response = {
      url: origin + path,
      date: new Date(),
      status: statusCode,
      headers: responseHeaders(headers),
      readFrom: "live",
      discard: () => void body.destroy(),
      ended: new Promise<void>((resolve) => (body.closed ? resolve() : body.once("close", resolve))),
    };
    return withRaw(response, raw);
  };
}
