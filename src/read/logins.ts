// A login that has ended and a page that is closed to this account look alike. Other pages of the site tell them apart.

import { decodePage } from "../formats/html/encoding.js";
import { hasPasswordField } from "../formats/html/login-page.js";
import { isLoginAddress, isLogoutAddress, mentionsLogin, mentionsLogout } from "../formats/login-words.js";
import { type CaptureHead, isRedirect, isSuccess, readBody } from "../model/capture.js";
import { LoggedOutError, type LoginNeededError, LogoutLinkError } from "../model/errors.js";
import { costsOneInput } from "../model/failures.js";
import { RecentMap } from "../model/recent.js";
import { siteOf } from "../model/sites.js";
import { pageKey, webUrl, withoutFragment } from "../model/urls.js";
import { Credentials, hostKey } from "../net/credentials.js";
import { type Fetcher, type FetchRequest, type FetchResponse, isHead, onlyReads, type Policy } from "../net/fetcher.js";
import { withoutBody } from "../net/send.js";
import type { LiveOptions } from "../net/stack.js";
import { HELD_BYTES } from "../net/stack.js";
import { isElsewhere, isFormInPlace, isLoginPage, wallAt, wordsOfSuspect } from "./login-walls.js";
import { WALLS_IN_A_ROW } from "./outages.js";
import { mayBePage } from "./page.js";

/** What a reader is given at an address: no page, the page with a login box, the page, or the page with a way to log out. */
const ACCESS = { closed: 0, stranger: 1, open: 2, member: 3 } as const;
type Access = (typeof ACCESS)[keyof typeof ACCESS];

/** What a site's other pages say of the login. `open` means that some can be read, but as well without it. */
type LoginState = "alive" | "ended" | "open" | "unknown";

const WITNESSES_PER_SITE = 4;
const MOST_SITES = 1000;

export type Wall = Pick<LoginNeededError, "site" | "isForm">;

/** What a probe met. */
interface Sighting {
  status?: number;
  isForm?: boolean;
  leadsToLogout?: boolean;
  html?: string;
  /** Undefined for an answer that says nothing of the login. */
  access?: Access;
}

export interface JudgeOptions {
  /** For a run that was resumed, or has a verdict for such a page: only a site that has shut us out stops it. */
  isLenient?: boolean;
  /** No more pages follow. */
  isLast?: boolean;
  signal?: AbortSignal;
}

/** Whether the body has been read, so that its connection is free and it can be read again. */
function isHeld(response: FetchResponse, request: FetchRequest): boolean {
  const isLarge = Number(response.headers["content-length"]) > Math.min(HELD_BYTES, request.maxBytes ?? Infinity);
  return !response.preview && !isLarge && !request.streams?.(response);
}

async function htmlOf(response: FetchResponse, request: FetchRequest): Promise<string> {
  const type = response.headers["content-type"];
  if (!isHeld(response, request) || !mayBePage(type) || isRedirect(response) || isHead(request)) return "";
  // Whoever reads the body next meets the same fault.
  return decodePage(await readBody(response, HELD_BYTES).catch(() => Buffer.alloc(0)), type);
}

/** What a 2xx page gives. Some sites send a stranger to their home page, which has the login box. */
function accessIn(asked: string, { url }: CaptureHead, html: string): Access {
  if (mentionsLogout(html)) return ACCESS.member;
  if (!hasPasswordField(html)) return ACCESS.open;
  return isElsewhere(asked, url) ? ACCESS.closed : ACCESS.stranger;
}

/** Watches the pages that are read with `--header` or `--cookies`. */
export class LoginWatch {
  /** By host: some addresses that gave a page, and how. The one that depends on the login, once known, comes first. */
  readonly #witnesses = new RecentMap<string, Map<string, Access>>(MOST_SITES);
  /** By host: the probe that has yet to begin, which all who ask meanwhile share, and the one before it. */
  readonly #probes = new Map<string, { running: Promise<unknown>; queued?: Promise<boolean> }>();
  readonly #logouts = new Set<string>();
  #seesDrawnPages = false;
  readonly #signedIn: Fetcher;
  readonly #anonymous: Fetcher;

  /** `unkept` makes a live fetcher like the Reader's own, but one that keeps nothing. */
  constructor(
    private readonly credentials: Credentials,
    unkept: (options: LiveOptions) => Fetcher,
  ) {
    this.#signedIn = unkept({ logins: this.staysLoggedIn });
    this.#anonymous = unkept({ credentials: new Credentials() });
  }

  /** Takes the address of a link that logs out, though the address doesn't show it. */
  noteLogout(url: string): void {
    this.#logouts.add(pageKey(url));
  }

  /** Follows no link that logs out. */
  private readonly staysLoggedIn: Policy = (next) => (request) => {
    const { url, linkedFrom, isPrivate } = request;
    // A site that is logged in to may redirect to another's log-out page, as with single sign-on.
    const isAtRisk =
      linkedFrom !== undefined &&
      (this.credentials.expectsLogin(url) || (isPrivate && !this.credentials.arePlainAt(linkedFrom)));
    if (!isAtRisk || !(this.#logouts.has(pageKey(url)) || isLogoutAddress(url))) return next(request);
    return Promise.reject(new LogoutLinkError("It leads to a link that logs out, which is not followed."));
  };

  /** Throws a `LoginNeededError` for a response that asks for a login in place of the page, before that can be kept. */
  readonly screen: Policy = (next) => async (request) => {
    const { url, chain = { unkept: [] }, signal } = request;
    if (chain.signedInAt === undefined && this.credentials.expectsLogin(url)) chain.signedInAt = url;
    const asked = chain.signedInAt;
    if (asked === undefined || request.ignoresRobots) return this.staysLoggedIn(next)(request);
    let response: FetchResponse | undefined;
    try {
      response = await this.staysLoggedIn(next)(request);
      if (request.neededBy) return this.#noteData(asked, request, response);
      if (!isRedirect(response)) return await this.#screenPage(asked, request, response);
      if (request.redirect !== "manual") return response;
      response = withoutBody(response);
      await this.#screenRedirect(asked, request, response);
      return response;
    } catch (error) {
      response?.discard();
      // Some sites send a reader whose time is up to their log-out page.
      if (error instanceof LogoutLinkError && asked !== url) await this.#refuseIfEnded(asked, signal);
      throw error;
    }
  };

  /** Takes the pages that have asked for a login one after the other. Throws a `LoggedOutError` if the run must stop. */
  async judge(walls: readonly Wall[], { isLenient = false, isLast = false, signal }: JudgeOptions): Promise<void> {
    for (const site of new Set(walls.map((wall) => wall.site))) {
      const own = walls.filter((wall) => wall.site === site);
      const state = await this.#stateOf(site, signal);
      const hasForm = own.some(({ isForm }) => isForm);
      // An app's pages are served alike to all, so that they are open says nothing of a form that a script draws.
      const mayBeDrawnForm = hasForm && this.#seesDrawnPages && !isLenient;
      // Nothing shows that the header is a login at all.
      if (state === "open" && !this.credentials.areSurelyLogin && !mayBeDrawnForm) continue;
      const isMany = own.length >= WALLS_IN_A_ROW;
      if (state === "alive" && isMany && !isLenient) {
        throw new LoggedOutError(
          `Stopped: ${site} asks for a login on ${own.length} pages in a row, though it still gives others. ` +
            `${this.credentials.remedy} If these pages are closed to you, the run will then go past them.`,
        );
      }
      const isShutOut = state === "unknown" && isLast && (hasForm || own.length > 1);
      if (state === "ended" || (state !== "alive" && (isMany || isShutOut || (hasForm && !isLenient)))) {
        const otherwise = state === "open" && isMany ? " If these pages are closed to you anyway, leave them out." : "";
        throw new LoggedOutError(
          `Stopped: ${site} asks for a login, so yours has ended or doesn't hold there. ${this.credentials.remedy}${otherwise}`,
        );
      }
    }
  }

  async #screenPage(asked: string, request: FetchRequest, response: FetchResponse): Promise<FetchResponse> {
    const { status } = response;
    const html = await htmlOf(response, request);
    // A server that refuses one page may well show its form with that, so the status goes first.
    if (status === 401) throw wallAt(asked, false, status);
    if (status !== 403 && isFormInPlace(asked, response, html)) throw wallAt(asked, true);
    const access = accessIn(asked, response, html);
    const mayBeForm = isSuccess(status) && access === ACCESS.stranger;
    if (mayBeForm && (await this.#isGivenForAnyPath(asked, html, request.signal))) throw wallAt(asked, true);
    // A paywall answers with the start of the article, and a link or a box to log in.
    const known = [...(this.#witnesses.get(hostKey(asked))?.values() ?? [])];
    const mayBeTeaser = known.some((before) => before > access) && (mayBeForm || mentionsLogin(html));
    const isDoubtful = status === 403 || (isSuccess(status) && (mayBeTeaser || access === ACCESS.closed));
    if (isDoubtful && isHeld(response, request)) await this.#refuseIfEnded(asked, request.signal);
    if (isSuccess(status) && !isDoubtful && onlyReads(request) && !isLoginPage(asked)) this.#noteWitness(asked, access);
    return response;
  }

  /** A form that doesn't say what it is looks like a short page with a login box, but a made-up path gives it too. */
  async #isGivenForAnyPath(asked: string, html: string, signal: AbortSignal | undefined): Promise<boolean> {
    const words = wordsOfSuspect(asked, html);
    if (words === undefined) return false;
    const url = new URL("no-such-page", asked).href;
    const other = await this.#read(this.#signedIn, { url, signal }, url);
    return wordsOfSuspect(url, other?.html ?? "") === words;
  }

  /** A page that a script fills is the same for everybody, and only its data depends on the login. */
  #noteData(asked: string, request: FetchRequest, response: FetchResponse): FetchResponse {
    this.#seesDrawnPages = true;
    const isData = isSuccess(response.status) && /json/i.test(response.headers["content-type"] ?? "");
    if (isData && onlyReads(request)) this.#noteWitness(asked, ACCESS.open);
    return response;
  }

  /** A caller that follows redirects by itself keeps each one, so it is first seen whether this one ends at a form. */
  async #screenRedirect(asked: string, request: FetchRequest, { url, headers }: CaptureHead): Promise<void> {
    const to = webUrl(headers.location ?? "", url);
    const target = to && withoutFragment(to.href);
    if (!target || isLoginPage(asked, true) || !isElsewhere(url, target)) return;
    const isNamed = isLoginAddress(target);
    const mayLeadToForm = isNamed || siteOf(target) === siteOf(url) || to.search.includes("=http");
    if (!mayLeadToForm) return;
    const { signal, mayLookAt } = request;
    const onward = { url: target, linkedFrom: url, signal, isPrivate: true };
    const end = mayLookAt?.(target) === false ? undefined : await this.#read(this.#signedIn, onward, asked);
    if (end?.status === 401) throw wallAt(asked, false, end.status);
    // robots.txt often forbids the login page.
    if (end ? end.isForm : isNamed) throw wallAt(asked, true);
    if (!end || end.access === ACCESS.closed) await this.#refuseIfEnded(asked, signal);
  }

  #noteWitness(url: string, access: Access): void {
    const site = hostKey(url);
    const known = this.#witnesses.get(site) ?? new Map<string, Access>();
    this.#witnesses.set(site, known.set(url, access));
    // The first stays, since the latest may all be pages that anyone can read.
    if (known.size > WITNESSES_PER_SITE) known.delete([...known.keys()][1] ?? "");
  }

  /** A probe that is under way may have been answered before the login ended, so those who ask now share the next. */
  async #refuseIfEnded(asked: string, signal: AbortSignal | undefined): Promise<void> {
    const site = hostKey(asked);
    const turn = this.#probes.get(site) ?? { running: Promise.resolve() };
    this.#probes.set(site, turn);
    turn.queued ??= turn.running.then(() => {
      turn.queued = undefined;
      return this.#hasEnded(site, signal);
    });
    turn.running = turn.queued.catch(() => {});
    if (await turn.queued) throw wallAt(asked, false);
  }

  /** Whether the site now gives less of a page than it did. Two are asked for, since one may be open to all. */
  async #hasEnded(site: string, signal: AbortSignal | undefined): Promise<boolean> {
    const known = [...(this.#witnesses.get(site) ?? [])];
    // A resumed run may not have read a page yet. Its first input then tells, if that too leads to the log-out page.
    const [first] = known.length === 0 ? this.credentials.inputsAt(site) : [];
    if (first && !isLogoutAddress(first))
      return (await this.#read(this.#signedIn, { url: first, signal }, first))?.leadsToLogout === true;
    const telling = known.findLast(([, access]) => access === ACCESS.member);
    for (const [url, before] of telling ? [telling] : new Set([...known.slice(-1), ...known.slice(0, 1)])) {
      const now = await this.#read(this.#signedIn, { url, signal }, url);
      if ((now?.access ?? before) < before) return true;
    }
    return false;
  }

  /** Asks for pages of the site with the credentials and without, until one tells. */
  async #stateOf(site: string, signal: AbortSignal | undefined): Promise<LoginState> {
    const known = this.#witnesses.get(site) ?? new Map<string, Access>();
    let state: LoginState = "unknown";
    for (const url of new Set([...known.keys(), ...this.credentials.inputsAt(site)])) {
      if (isLoginPage(url) || isLogoutAddress(url)) continue;
      const now = await this.#read(this.#signedIn, { url, signal }, url);
      if (now?.access === undefined) continue;
      if (now.access < (known.get(url) ?? ACCESS.closed)) return "ended";
      if (now.access === ACCESS.closed) continue;
      state = "open";
      const anonymous = await this.#read(this.#anonymous, { url, signal }, url);
      if (now.access <= (anonymous?.access ?? (anonymous?.status === 404 ? ACCESS.closed : ACCESS.member))) continue;
      this.#witnesses.set(site, new Map([[url, now.access], ...known]));
      return "alive";
    }
    return state;
  }

  /** Undefined if there is no answer. */
  async #read(fetch: Fetcher, request: FetchRequest, asked: string): Promise<Sighting | undefined> {
    try {
      const response = await fetch({
        linkedFrom: request.url,
        ...request,
        streams: ({ headers }) => !mayBePage(headers["content-type"]),
      });
      const { status } = response;
      const html = await htmlOf(response, request).finally(response.discard);
      const isForm = isFormInPlace(asked, response, html);
      if (isForm || status === 401 || status === 403) return { status, isForm, access: ACCESS.closed };
      return { status, html, isForm, access: isSuccess(status) ? accessIn(asked, response, html) : undefined };
    } catch (error) {
      request.signal?.throwIfAborted();
      if (!costsOneInput(error)) throw error;
      const isSentToLogout = error instanceof LogoutLinkError && request.url === asked;
      return isSentToLogout ? { leadsToLogout: true, access: ACCESS.closed } : undefined;
    }
  }
}
