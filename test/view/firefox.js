import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:net";
import { delimiter, join } from "node:path";
// Playwright needs a newer Firefox than Debian's.
import puppeteer from "puppeteer-core";

/** The Firefox on PATH. It resolves no name, and what is not for loopback goes to a proxy of our own that hangs up. */
export async function startFirefox(downloads) {
  const paths = process.env.PATH.split(delimiter).flatMap((folder) =>
    ["firefox-esr", "firefox"].map((name) => join(folder, name)),
  );
  const executablePath = paths.find(existsSync);
  if (!executablePath) throw new Error("Firefox is not on PATH. Install it, as with apt-get install firefox-esr.");
  const proxy = createServer((socket) => socket.destroy())
    .listen(0, "127.0.0.1")
    .unref();
  await once(proxy, "listening");
  const extraPrefsFirefox = {
    "browser.download.folderList": 2,
    "browser.download.dir": downloads,
    "network.dns.disabled": true,
    "network.proxy.type": 1,
    "network.proxy.socks": "127.0.0.1",
    "network.proxy.socks_port": proxy.address().port,
    "network.proxy.socks5_remote_dns": true,
    "network.proxy.failover_direct": false,
    "network.proxy.allow_bypass": false,
  };
  const browser = await puppeteer.launch({ browser: "firefox", executablePath, extraPrefsFirefox });
  return browser.on("disconnected", () => proxy.close());
}
