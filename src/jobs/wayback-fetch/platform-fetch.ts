import type { Dispatcher } from "undici";
import { BacktrawlError, codeOf } from "../../model/errors.js";
import { webUrl } from "../../model/urls.js";
import { isPublicHost, privateTarget } from "../../net/addresses.js";
import { agentFor } from "../../net/agents.js";
import { basicAuthorization, isCredentialHeader } from "../../net/credentials.js";
import { MalformedResponse } from "../../net/faults.js";
import type { FetchRequest } from "../../net/fetcher.js";
import { headersAsSent, nameAsSent } from "../../net/response-head.js";
import { LONGEST_TIMER } from "../../net/waiting.js";
import type { Mode } from "../../read/modes.js";
import type { Client } from "./client.js";
import type { WaybackOptions } from "./options.js";

/** Node's `fetch` waits this many seconds for a silent server. */
const USUAL_SILENCE = 300;

let undici: Promise<typeof import("undici")> | undefined;

/** A proxy or mock that the program has set for every `fetch`. */
async function programsDispatcher(): Promise<Dispatcher | undefined> {
  undici ??= import("undici");
  const dispatcher = (await undici).getGlobalDispatcher();
  // Node has its own copy of the class, so `instanceof` can't tell.
  return /^(Agent|Dispatcher1Wrapper)$/.test(dispatcher.constructor.name) ? undefined : dispatcher;
}

/** Shows `fetch` the headers that the server sent. Which of the two methods it has depends on Node's version. */
function seeingAsSent(handler: Dispatcher.DispatchHandler): Dispatcher.DispatchHandler {
  const { onHeaders, onResponseStart } = handler;
  const seeing: Dispatcher.DispatchHandler = Object.create(handler);
  seeing.onHeaders &&= (status, raw, ...rest) => onHeaders?.call(seeing, status, rawAsSent(raw), ...rest) ?? true;
  seeing.onResponseStart &&= (controller, status, headers, reason) => {
    // Node 26 reads these, and not `headers`.
    if (Array.isArray(controller.rawHeaders)) controller.rawHeaders = rawAsSent(controller.rawHeaders as Buffer[]);
    onResponseStart?.call(seeing, controller, status, headersAsSent(headers), reason);
  };
  return seeing;
}

function rawAsSent(raw: Buffer[]): Buffer[] {
  return raw.flatMap((value, index) => {
    const name = index % 2 === 1 && nameAsSent(String(raw[index - 1]));
    return name ? [Buffer.from(name), value] : [];
  });
}

type Dispatching = Pick<Dispatcher, "dispatch">;

async function ownDispatcher(publicOnly: boolean, insecure?: boolean): Promise<Dispatching> {
  const agent = await agentFor(publicOnly, insecure === true);
  return { dispatch: (options, handler) => agent.dispatch(options, seeingAsSent(handler)) };
}

/** Whether a redirect must stay on public addresses. Throws if it is to a private one. */
export async function guardRedirect(from: URL, to: URL): Promise<boolean> {
  if (!(await isPublicHost(from.hostname))) return false;
  if (await isPublicHost(to.hostname)) return true;
  throw privateTarget(to.hostname);
}

/** `fetch` follows redirects itself, and sends every hop through this, so that each can be checked. */
function hopByHop(
  named: Dispatcher | undefined,
  usual: Dispatching,
  { timeout: seconds, insecure }: WaybackOptions,
): object {
  const silence = seconds ?? (named ? undefined : USUAL_SILENCE);
  const ms = silence && Math.min(Math.ceil(silence * 1000), LONGEST_TIMER);
  const origins: string[] = [];

  async function redirect(hop: Dispatcher.DispatchOptions, handler: Dispatcher.DispatchHandler): Promise<void> {
    const [from = "", to = ""] = origins.slice(-2);
    const publicOnly = await guardRedirect(new URL(from), new URL(to));
    const headers = Object.entries(hop.headers ?? {}).filter(
      ([name]) => to === origins[0] || !isCredentialHeader(name),
    );
    (named ?? (await ownDispatcher(publicOnly, insecure))).dispatch(
      { ...hop, headers: Object.fromEntries(headers) },
      handler,
    );
  }

  return {
    isMockActive: named && "isMockActive" in named && named.isMockActive,
    dispatch(options: Dispatcher.DispatchOptions, handler: Dispatcher.DispatchHandler): boolean {
      const hop = ms ? { ...options, headersTimeout: ms, bodyTimeout: ms } : options;
      if (origins.push(String(options.origin)) === 1) return (named ?? usual).dispatch(hop, handler);
      redirect(hop, handler).catch((error: Error) =>
        handler.onError ? handler.onError(error) : handler.onResponseError?.(undefined as never, error),
      );
      return true;
    },
  };
}

/** `fetch` has one error for all: its own rules on redirects and integrity fail as the network does. */
function faultIn(error: unknown): Error | undefined {
  const cause = error instanceof TypeError && error.message === "fetch failed" ? error.cause : undefined;
  if (!(cause instanceof Error) || cause instanceof BacktrawlError || cause instanceof TypeError) return undefined;
  return codeOf(cause) ||
    cause instanceof MalformedResponse ||
    cause.name === "HTTPParserError" ||
    cause.message === "bad port"
    ? cause
    : undefined;
}

/** Taken now, since a program may put `waybackFetch` in its place. */
export const platformFetch: typeof fetch = globalThis.fetch;

/** The platform's own `fetch`, under the rules for redirects. */
export function fetchClient(
  input: string | URL | Request,
  init: RequestInit,
  options: WaybackOptions = {},
): Client<Response> {
  return {
    async send() {
      const named = (init.dispatcher as Dispatcher | undefined) ?? (await programsDispatcher());
      const dispatcher = hopByHop(
        named,
        await ownDispatcher(false, options.insecure),
        options,
      ) as RequestInit["dispatcher"];
      return platformFetch(input, { ...init, dispatcher });
    },
    describe: ({ status, headers }) => ({ status, headers: status < 400 ? {} : Object.fromEntries(headers) }),
    discard: (response) => void response.body?.cancel().catch(() => {}),
    faultIn,
  };
}

/** What `fetch` takes, and where to read from. The standard's own modes, such as `cors`, still mean what they did. */
export interface WaybackInit extends Omit<RequestInit, "mode">, Omit<WaybackOptions, "mode"> {
  mode?: Mode | RequestInit["mode"];
  /** The same options, for libraries such as ky that take `mode` and `timeout` for their own. These go first. */
  wayback?: WaybackOptions;
}

/** The arguments of a call, split into those for `fetch` and ours. */
interface SplitArguments {
  input: string | URL | Request;
  init: RequestInit;
  own: WaybackOptions;
  /** Undefined for what is not an http(s) URL. */
  requested: FetchRequest | undefined;
}

const STANDARD_MODE = /^(cors|no-cors|same-origin|navigate)$/;

export function splitArguments(
  given: string | URL | Request,
  options: WaybackInit | null | undefined,
  userAgent?: string,
): SplitArguments {
  // A Request may stand for the options, and keeps them where spreading doesn't look.
  if (options instanceof Request)
    return splitArguments(new Request(given, options as RequestInit), undefined, userAgent);
  const { mode, wayback, ...rest } = options ?? {};
  const isStandard = STANDARD_MODE.test(mode ?? "");
  const init = (isStandard ? { ...rest, mode } : rest) as RequestInit;
  const own = { ...rest, mode: isStandard ? undefined : (mode as Mode | undefined), ...wayback };
  const request = given instanceof Request ? given : undefined;
  const url = webUrl(request?.url ?? String(given));
  if (!url) return { input: given, init, own, requested: undefined };

  const agent = own.userAgent ?? userAgent;
  const named = init.headers ?? request?.headers;
  const headers = named || agent || url.username || url.password ? new Headers(named) : undefined;
  if (agent && !headers?.has("user-agent")) headers?.set("user-agent", agent);
  // `fetch` would refuse these with an error that shows the password.
  if (url.username || url.password) {
    if (!headers?.has("authorization")) headers?.set("authorization", basicAuthorization(url));
    [url.username, url.password] = ["", ""];
  }
  if (headers) init.headers = headers;
  // Any option at all makes `fetch` forget these.
  init.referrer ??= request?.referrer;
  init.referrerPolicy ??= request?.referrerPolicy;
  const requested = {
    url: url.href,
    method: init.method ?? request?.method,
    headers: headers && Object.fromEntries(headers),
    signal: init.signal === undefined ? request?.signal : (init.signal ?? undefined),
  };
  return { input: request ?? url.href, init, own, requested };
}
