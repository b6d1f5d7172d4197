import type { MementoAddress } from "../../model/archive.js";
import { parsePeriod } from "../../model/dates.js";
import { UsageError } from "../../model/errors.js";
import { withoutFragment } from "../../model/urls.js";
import type { Credentials } from "../../net/credentials.js";
import { credentialsOf } from "../../run/credentials.js";
import { requiredUrl, typedMemento } from "../../run/inputs/address.js";
import type { FetchOptions, JobOptions } from "../../run/options.js";
import { listOf, type Settings, settingsOf } from "../../run/settings.js";

export interface GetOptions extends FetchOptions, JobOptions {
  /** The file's SHA-256, in hex. A copy with other bytes is passed over, and the collection is searched last. */
  sha256?: string;
  /** Other addresses of the same file, tried in order after the source. */
  mirror?: string | readonly string[];
  /** Seconds that a server may stay silent. The download may take any time. Default: 30, and 120 for an archive. */
  timeout?: number;
}

/** What is asked for, checked. */
export interface GetPlan {
  /** The original URL, also where a memento was named. */
  url: string;
  memento: MementoAddress | undefined;
  mirrors: string[];
  sha256: string | undefined;
  settings: Settings;
  credentials: Credentials;
}

const addressIn = (text: string): string => withoutFragment(requiredUrl(text).href);

function digestIn(text: string): string {
  const digest = /^(?:sha-?256:)?([0-9a-f]{64})$/.exec(text.trim().toLowerCase())?.[1];
  if (digest) return digest;
  throw new UsageError(`--sha256 "${text}" is not a SHA-256 digest. Give its 64 hex digits.`);
}

export function planOf(input: string | URL, options: GetOptions): GetPlan {
  const settings = settingsOf(options);
  const text = String(input).trim();
  const memento = typedMemento(text, settings);
  const mirrors = listOf(options.mirror).map(addressIn);
  const sha256 = options.sha256 === undefined ? undefined : digestIn(options.sha256);
  if (memento) parsePeriod(memento.timestamp, "The memento's timestamp");
  if (memento && settings.at) throw new UsageError("A memento has its own date. Give --at with the original URL.");
  if (settings.at && settings.mode === "live-only") {
    throw new UsageError("--at reads an archive, and --mode live-only forbids that. Leave one of them out.");
  }
  if ((memento || settings.at) && mirrors.length > 0 && !sha256) {
    throw new UsageError("A mirror's copy may be of another date. Add --sha256, or leave --mirror out.");
  }
  const url = memento ? withoutFragment(memento.url) : addressIn(text);
  const credentials = credentialsOf(options, settings.archives);
  if (!memento) credentials.addInput(url, true);
  return { url, memento, mirrors, sha256, settings, credentials };
}
