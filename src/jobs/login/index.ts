import { type CommandOptions, describeJob } from "../entry.js";
import type { Login, LoginOptions } from "./login.js";

export type { Login, LoginOptions };

/**
 * Opens the URL in a browser window, for the user to log in, and saves the window's cookies. It resolves when the window
 * is closed. Other sites' cookies in the file stay.
 */
export async function login(url: string | URL, options: LoginOptions): Promise<Login> {
  return (await import("./login.js")).login(url, options);
}

describeJob({
  name: "login",
  group: "Collect",
  summary: "log in to a site in a browser window, and save its cookies",
  description:
    "Opens the URL in your Chrome, Chromium or Edge. Log in, and close the window. " +
    "Then give the file to any command with --cookies.",
  argument: ["<url>", "the site, or its login page"],
  flags: { Options: [["--cookies <file>", "save the cookies here, readable only by you", "required"]] },
  sharedFlags: ["quiet"],
  examples: ["login https://members.example.org --cookies cookies.txt"],
  resumeHint: "",
  async run(url: string, options: CommandOptions<LoginOptions>) {
    await login(url, options);
  },
});
