import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { currentSite, go } from "../address.js";
import { Card } from "../parts/card.js";
import { ARCHIVE, firstViewOf } from "./archive.js";
import "./start.css";

/** Asks which site to look at in the archive, and between which dates. */
export function Start(): JSX.Element {
  const current = currentSite();
  const { from, to } = current.site ? { from: current["site-from"], to: current["site-to"] } : (ARCHIVE?.named ?? {});
  const [problem, setProblem] = useState<string>();
  function open(event: SubmitEvent & { currentTarget: HTMLFormElement }): void {
    event.preventDefault();
    const form = new FormData(event.currentTarget);
    const [typed = "", first, last] = ["site", "from", "to"].map((name) => String(form.get(name)).trim());
    const site = form.has("all") && !typed.includes("*") ? `${typed}*` : typed;
    firstViewOf({ site, "site-from": first, "site-to": last }).then(go, (error: Error) => setProblem(error.message));
  }
  const box = (label: string, name: string, value: string | undefined, placeholder: string): JSX.Element => (
    <label class={name}>
      <span>{label}</span>
      <input
        name={name}
        defaultValue={value}
        placeholder={placeholder}
        required={name === "site"}
        spellcheck={false}
        autocapitalize="off"
      />
    </label>
  );
  return (
    <div class="start">
      <h1>Look at a site's past</h1>
      <Card title={`Captures in ${ARCHIVE?.name}`}>
        <form onSubmit={open}>
          {box("URL", "site", current.site?.replace(/\*$/, ""), "example.org/news")}
          {box("From", "from", from, "2020, or 2020-10-01")}
          {box("To", "to", to, "today")}
          <label class="tick">
            <input type="checkbox" name="all" defaultChecked={current.site?.endsWith("*")} /> All pages that start with
            this address
          </label>
          <button type="submit" class="primary">
            Open
          </button>
        </form>
        {problem && (
          <p class="problem" role="alert">
            {problem}
          </p>
        )}
      </Card>
      <p class="quiet">
        Pages are fetched from the archive as you look at them, and never from the live site. To look at your own
        collection, run <code>backtrawl view FOLDER</code>.
      </p>
    </div>
  );
}
