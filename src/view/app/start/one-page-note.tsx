import type { JSX } from "preact";
import { changed, currentSite } from "../address.js";

/** Says so where a view of an archive covers one page, since its figures could pass for the whole site's. */
export function OnePageNote(): JSX.Element | null {
  const { site } = currentSite();
  if (!site || site.includes("*")) return null;
  return (
    <p class="hint">
      This covers one page, {site}, and not those that it links to.{" "}
      <a href={changed({ site: `${site}*`, read: undefined })}>Take in all that start with its address</a>
    </p>
  );
}
