import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { findBrowser } from "../../dist/read/render/installed.js";
import { pick, shell } from "../support/command.js";
import { HTML, members } from "../support/members.js";
import { site } from "../support/server.js";

const OTHER = "a.example\tFALSE\t/\tFALSE\t0\tother\tstays\n";
const SOON = { timeout: 60_000, interval: 200 };
let screen: ReturnType<typeof spawn>;
let DISPLAY: string;

beforeAll(async () => {
  screen = spawn("Xvfb", ["-displayfd", "1", "-nolisten", "tcp"], { stdio: ["ignore", "pipe", "ignore"] });
  DISPLAY = `:${String((await once(screen.stdout, "data"))[0]).trim()}`;
});
afterAll(() => void screen.kill());

/** A folder whose `login` opens a browser that reaches only this machine, and that leaves its process id in `pid`. */
function desk() {
  const sh = shell();
  const rules = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1";
  sh.write(
    "browser",
    `#!/bin/sh\necho $$ > '${sh.path("pid")}'\nexec '${findBrowser()}' --no-proxy-server '${rules}' "$@"\n`,
  );
  chmodSync(sh.path("browser"), 0o755);
  const env = { DISPLAY, BACKTRAWL_BROWSER: sh.path("browser") };
  const xdotool = (...args) => execFileSync("xdotool", args, { env: { ...process.env, DISPLAY }, encoding: "utf8" });
  return {
    ...sh,
    login: (url) => sh.start(["login", url, "--cookies", "cookies.txt"], { env }),
    saved: () => (existsSync(sh.path("cookies.txt")) ? String(sh.read("cookies.txt")) : ""),
    xdotool,
    /** Waits for the window with this title, and gives it the keyboard. */
    async focus(title) {
      const window = await vi.waitFor(() => xdotool("search", "--onlyvisible", "--name", title).split("\n")[0], SOON);
      xdotool("mousemove", "--window", window, "300", "400", "windowfocus", "--sync", window);
    },
  };
}

const welcoming = { headers: { "set-cookie": "s=good; HttpOnly" }, body: "<title>Welcome</title>" };

test("a person logs in and closes the window, and the file then opens the site", async () => {
  const door = await site({
    "/": '<title>Door</title><form method="post" action="/in"><input type="password" name="p" style="width: 600px; height: 600px" onfocus="document.title = \'Typing\'"></form>',
    "/in": (_, response, { body }) => {
      const cookies = [`s=${String(body).slice(2)}; HttpOnly`, "keep=1; Max-Age=3600; Path=/in"];
      response
        .writeHead(200, { ...HTML, "set-cookie": cookies })
        .end('<script>document.cookie = "js=1"; document.title = "Welcome"</script>');
    },
  });
  const { login, saved, focus, xdotool, path, rows, folder } = desk();
  writeFileSync(path("cookies.txt"), `${OTHER}127.0.0.1\tFALSE\t/\tFALSE\t0\ts\tstale\n`, { mode: 0o644 });
  const running = login(door.url);
  await focus("Door");
  await vi.waitFor(() => xdotool("click", "1", "search", "--name", "Typing"), SOON);
  xdotool("type", "good");
  xdotool("key", "Return");
  await focus("Welcome");
  // No person closes a window in the instant that it has loaded.
  await vi.waitFor(() => expect(saved()).toContain("\tjs\t1\n"), SOON);
  xdotool("key", "ctrl+w");
  const { code, stderr } = await running;
  expect(code, stderr).toBe(0);
  expect(stderr).toContain("Saved the cookies of 127.0.0.1 in cookies.txt");
  expect(stderr).not.toContain("good");
  expect(door.requests[0].headers.cookie).toBe("s=stale");
  expect(saved()).toContain("#HttpOnly_127.0.0.1\tFALSE\t/\tFALSE\t0\ts\tgood\n");
  expect(saved()).toMatch(/\t\/in\tFALSE\t\d{10}\tkeep\t1\n/);
  expect(saved()).toContain("\tjs\t1\n");
  expect(saved()).toContain(OTHER);
  expect(statSync(path("cookies.txt")).mode & 0o777).toBe(0o600);
  expect(readdirSync(folder).sort()).toEqual(["browser", "cookies.txt", "pid"]);
  const club = await members({ "/": "<h1>Inside</h1>" }, { good: 1 });
  expect(pick(await rows(["scrape", club.url, "--cookies", "cookies.txt", "-f", "t=h1"]), "t")).toEqual(["Inside"]);
}, 180_000);

test.each([
  ["the browser is killed", 0],
  ["the user presses Ctrl-C", 130],
])(
  "the cookies are saved when %s",
  async (_, expected) => {
    const { login, saved, path } = desk();
    const running = login((await site({ "/": welcoming })).url);
    await vi.waitFor(() => expect(saved()).toContain("\ts\tgood"), SOON);
    if (expected === 0) process.kill(Number(readFileSync(path("pid"), "utf8")), "SIGKILL");
    else running.child.kill("SIGINT");
    const { code, stderr } = await running;
    expect(code, stderr).toBe(expected);
    expect(saved()).toContain("\ts\tgood");
    expect(statSync(path("cookies.txt")).mode & 0o777).toBe(0o600);
  },
  180_000,
);

test("a window that is closed with no cookie leaves the file as it was", async () => {
  const { login, saved, focus, xdotool, write } = desk();
  write("cookies.txt", OTHER);
  const running = login((await site({ "/": "<title>Door</title>" })).url);
  await focus("Door");
  xdotool("key", "ctrl+w");
  const { code, stderr } = await running;
  expect(code, stderr).toBe(1);
  expect(stderr).toContain("Log in before you close it");
  expect(saved()).toBe(OTHER);
}, 180_000);

test("no window opens for a file that is not a cookie file, or where there is no display", async () => {
  const { login, saved, write, run, path } = desk();
  write("cookies.txt", "# Chapter 1\n");
  const refused = await login("http://127.0.0.1:1/");
  expect(refused.code).toBe(2);
  expect(refused.stderr).toContain("is not a cookie file");
  const blind = await run(["login", "http://127.0.0.1:1/", "--cookies", "new.txt"], {
    env: { DISPLAY: "", WAYLAND_DISPLAY: "" },
  });
  expect(blind.code).toBe(2);
  expect(blind.stderr).toMatch(/no display here.*copy the cookie file/);
  expect(saved()).toBe("# Chapter 1\n");
  expect(existsSync(path("pid"))).toBe(false);
});
