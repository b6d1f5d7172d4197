import { RefusedError } from "../model/errors.js";
import { webUrl } from "../model/urls.js";
import { isLocalName, isPublicHost } from "./addresses.js";

/** Parameter names, in lower case and without separators, that hold a secret whatever their value. */
const SECRET_NAME =
  /(token|secret|password|passwd|passphrase|signature|credentials?|(api|access|secret|private|auth|subscription|license)key(id)?)$|^(pwd?|sig|jwt|hmac|bearer|authorization|otp|samlresponse)$/;
/** Tokens that only mark a place in a list. */
const PAGING_NAME = /(page|paging|next|continuation|resumption|cursor)token$/;
/** Names that are ordinary in `?key=sports`, and secret with a long random value. */
const DOUBTFUL_NAME = /^((rl|resource|app)?key|auth|code|pass|ticket|sid|session|\w*sess(ion)?id)$/;
const JSON_WEB_TOKEN = /\beyJ[\w-]{8,2000}\.eyJ[\w-]{8}/;
/** A parameter in a path, query or fragment. It may stand in a URL that is itself a parameter's value. */
const PARAMETER = /[?&;#]([\w.[\]-]{1,64})=([^?&;#]*)/g;

const looksRandom = (value: string): boolean =>
  /^[\w+/=.~-]{20,}$/.test(value) && /\d[a-z]/i.test(value) && /[a-z]\d/i.test(value);

function isSecret(name: string, value: string): boolean {
  const plain = name.toLowerCase().replace(/[^a-z]/g, "");
  if (DOUBTFUL_NAME.test(plain)) return looksRandom(value);
  return value !== "" && SECRET_NAME.test(plain) && !PAGING_NAME.test(plain);
}

/** The address, with what `replace` gives in place of the value of each parameter that holds a secret. */
export function withSecretParameters(url: string, replace: (value: string) => string): string {
  return url.replace(PARAMETER, (whole, name: string, value: string) =>
    isSecret(name, value) || JSON_WEB_TOKEN.test(value) ? whole.slice(0, -value.length) + replace(value) : whole,
  );
}

function secretIn(url: URL): string | undefined {
  if (url.username || url.password) return "it holds a user name or password";
  const text = (url.pathname + url.search + url.hash).replace(/%([2-7][\da-f])/gi, (_, hex) =>
    String.fromCharCode(Number.parseInt(hex, 16)),
  );
  for (const [, name = "", value = ""] of text.matchAll(PARAMETER)) {
    if (isSecret(name, value)) return `its parameter "${name}" holds a password, token or signature`;
  }
  if (/:\/\/[^/?#&@:]*:[^/?#&@]+@/.test(text)) return "it holds a password";
  return JSON_WEB_TOKEN.test(text) ? "it holds a token" : undefined;
}

/** Index queries may leave out the scheme, or start with `*.`. */
function lenientUrl(text: string): URL | undefined {
  if (/^(file:|[./\\])/i.test(text)) return undefined;
  return webUrl(text) ?? webUrl(`http://${text.replace(/^\w+:\/\/|^\*\./, "")}`);
}

/** Whether an archive or site is public, by the address that its name resolves to. A file is not. */
export async function isPublicAddress(url: string): Promise<boolean> {
  const host = lenientUrl(url)?.hostname;
  return host !== undefined && isPublicHost(host);
}

/** Why a URL must be kept from public services, as a clause that doesn't repeat the secret; undefined if it needn't. */
export async function whyPrivate(url: string): Promise<string | undefined> {
  const parsed = lenientUrl(url);
  if (!parsed) return "it is not a web address";
  const secret = secretIn(parsed);
  if (secret) return secret;
  if (isLocalName(parsed.hostname)) return `${parsed.hostname} is a local-only name`;
  return (await isPublicHost(parsed.hostname)) ? undefined : `${parsed.hostname} is a private address`;
}

/** Throws a `RefusedError` when the archive is public and the URL private. */
export async function refusePrivate(archiveAddress: string, url: string): Promise<void> {
  const reason = (await isPublicAddress(archiveAddress)) && (await whyPrivate(url));
  if (reason) {
    throw new RefusedError(`A private URL is never sent to a public archive, and this is one: ${reason}.`);
  }
}
