import type { HeaderFields } from "../model/capture.js";
import { withoutCredentials } from "../model/urls.js";
import { isCredentialHeader } from "../net/credentials.js";

/** A request may carry a key under any name, so of its headers only these are kept. */
const PLAIN_REQUEST = /^(host|user-agent|accept(-.*)?|referer|from|range|if-.*|cache-control|connection)$/i;

function headersWhere(headers: HeaderFields, wanted: (name: string) => boolean): Record<string, string> {
  const kept = Object.entries(headers).flatMap(([name, value]) =>
    value !== undefined && wanted(name) ? [[name, withoutCredentials(value)]] : [],
  );
  return Object.fromEntries(kept);
}

/** A response's headers without cookies and credentials. */
export const withoutSecrets = (headers: HeaderFields): Record<string, string> =>
  headersWhere(headers, (name) => !isCredentialHeader(name));

export const plainRequestHeaders = (headers: HeaderFields): Record<string, string> =>
  headersWhere(headers, (name) => PLAIN_REQUEST.test(name) && !isCredentialHeader(name));
