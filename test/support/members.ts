import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { scratchFolder } from "./folder.js";
import { type Handler, type Page, serve } from "./server.js";

export const HTML = { "content-type": "text/html; charset=utf-8" };
export const FORM = '<title>Club</title><h1>Please sign in</h1><form><input name="u"><input type="password"></form>';
export const QUIET_FORM =
  '<h1>Welcome back</h1><p>Enter your details to continue to the members area.</p><form><input type="password"></form>';

/** The ways in which a site asks a stranger to log in. */
export const WALLS = {
  redirect: (_, response, { path }) => response.writeHead(302, { location: `/login?next=${path}` }).end(),
  "redirect to a plain address": (_, response) => response.writeHead(302, { location: "/gate" }).end(),
  "form in place": (_, response) => response.writeHead(200, HTML).end(FORM),
  "form that doesn't say so": (_, response) => response.writeHead(200, HTML).end(QUIET_FORM),
  "status 401": (_, response) => response.writeHead(401, HTML).end("No"),
  refresh: (_, response) => response.writeHead(200, HTML).end('<meta http-equiv="refresh" content="0; url=/login">'),
} satisfies Record<string, Handler>;

/** A file with these lines, or with the session cookie `s` of 127.0.0.1. */
export function cookieFile(given: string | string[]) {
  const path = join(scratchFolder(), "cookies.txt");
  writeFileSync(path, typeof given === "string" ? `127.0.0.1\tFALSE\t/\tFALSE\t0\ts\t${given}\n` : given.join("\n"));
  return path;
}

/** Serves `pages` to a cookie `s` that has visits left in `sessions`, and `wall` to anyone else. */
export async function members(
  pages: Record<string, Page>,
  sessions: Record<string, number>,
  wall: Handler = WALLS.redirect,
) {
  return serve((request, response, logged) => {
    const path = logged.path.split("?")[0];
    if (path === "/robots.txt") return response.writeHead(404).end();
    if (path === "/login" || path === "/gate") return response.writeHead(200, HTML).end(FORM);
    const session = /\bs=([^;]*)/.exec(request.headers.cookie ?? "")?.[1] ?? "";
    if (!(sessions[session]-- > 0)) return wall(request, response, logged);
    const page = pages[path] ?? { status: 404, body: "Not found" };
    if (typeof page === "function") return page(request, response, logged);
    const { status = 200, headers = {}, body = "" } = typeof page === "string" ? { body: page } : page;
    response.writeHead(status, { ...HTML, ...headers }).end(body);
  });
}

/** The files below a folder that hold the pattern, compressed or not. */
export function filesHolding(folder: string, pattern: RegExp): string[] {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return files.flatMap(({ parentPath, name }) => {
    const bytes = readFileSync(join(parentPath, name));
    return pattern.test((name.endsWith(".gz") ? gunzipSync(bytes) : bytes).toString("latin1")) ? name : [];
  });
}
