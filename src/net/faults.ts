import { MAX_HEADER_BYTES } from "../formats/http/fields.js";
import { BacktrawlError, codeOf, LimitError, UnavailableError, UsageError } from "../model/errors.js";
import { withoutCredentials } from "../model/urls.js";

/** A response that no browser could read. The message completes "…can't be read as HTTP:". */
export class MalformedResponse extends Error {
  constructor(
    message: string,
    readonly isMemento: boolean,
  ) {
    super(message);
  }
}

/** Each kind of network fault: the error codes that mean it, and its cause in plain words. */
const FAULTS = {
  unknownHost: [/^(ENOTFOUND|EAI_\w+|ENODATA)$/, "is an unknown host, or you are offline"],
  refused: [/^ECONNREFUSED$/, "refused the connection"],
  unreachable: [/^E(HOST|NET)(UNREACH|DOWN)$/, "can't be reached from this network"],
  timeout: [/TIMEOUT$|^ETIMEDOUT$/, "timed out"],
  cut: [/^(ECONNRESET|ECONNABORTED|EPIPE|UND_ERR_SOCKET|ERR_PAST_CONTENT_LENGTH)$/, "cut the connection"],
  certificate: [/^(?!ERR_SSL_).*CERT|^UNABLE_TO_|^INVALID_(CA|PURPOSE)$/, "has a bad certificate"],
  handshake: [/^ERR_(SSL|TLS)_|^EPROTO$/, "could not set up a secure connection"],
} satisfies Record<string, [RegExp, string]>;

type NetworkFault = keyof typeof FAULTS;

function faultOfCode(code: string | undefined): NetworkFault | undefined {
  return (Object.keys(FAULTS) as NetworkFault[]).find((fault) => FAULTS[fault][0].test(code ?? ""));
}

/** The kind of network fault behind an error that a fetcher threw. */
export function faultOf(error: unknown): NetworkFault | undefined {
  return error instanceof UnavailableError ? faultOfCode(codeOf(error.cause)) : undefined;
}

/** For a body that shows only by its content or its length that it ended too soon. */
export const cutError = (url: string): UnavailableError =>
  new UnavailableError(`${new URL(url).host} ${FAULTS.cut[1]}.`);

/** A timeout of our own, which `faultOf` takes for one of the network's. */
export const timeoutError = (message: string): UnavailableError =>
  new UnavailableError(message, { cause: Object.assign(new Error(), { code: "ETIMEDOUT" }) });

/** What went wrong in setting up TLS, by error code, and whether `--insecure` gets past it. */
const TLS_CAUSES: [code: RegExp, cause: string, isWaived: boolean][] = [
  [/^CERT_HAS_EXPIRED/, "it has expired", true],
  [/^CERT_NOT_YET_VALID/, "it is not yet valid, or this computer's clock is wrong", true],
  [/SELF_SIGNED/, "it is self-signed", true],
  [/ALTNAME_INVALID/, "it is for another host name", true],
  [/^UNABLE_TO_(VERIFY_LEAF|GET_ISSUER)/, "its chain is incomplete, or its issuer is unknown", true],
  [/UNSUPPORTED_PROTOCOL|PROTOCOL_VERSION/, "it speaks only an outdated version of TLS", true],
  [/KEY_TOO_SMALL|WRONG_SIGNATURE_TYPE/, "its encryption is too weak", true],
  [/WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG/, "it doesn't speak TLS at this port, so try http://", false],
  [/CERTIFICATE_REQUIRED|BAD_CERTIFICATE/, "it wants a client certificate", false],
];

function tlsProblem(error: Error, fault: "certificate" | "handshake", offersInsecure: boolean): string {
  const code = codeOf(error) ?? "";
  const unknown = [undefined, fault === "certificate" ? error.message : undefined, fault === "certificate"] as const;
  const [, cause, isWaived] = TLS_CAUSES.find(([codes]) => codes.test(code)) ?? unknown;
  const remedy = isWaived && offersInsecure ? " Pass --insecure to read it without proof of who answers." : "";
  return `${FAULTS[fault][1]}${cause ? `: ${cause}` : ""} (${code}).${remedy}`;
}

/** A socket's or undici's error as ours. It names only the host, since a URL may hold a token. */
export function explain(error: unknown, host: string, offersInsecure = false): unknown {
  // An error with a path is about the file being uploaded.
  if (error instanceof BacktrawlError || !(error instanceof Error) || "path" in error) return error;
  if (error instanceof MalformedResponse) {
    // A broken capture is the same each time, and no sign of an outage.
    return error.isMemento
      ? new BacktrawlError(`The capture can't be read as HTTP: ${error.message}. Try another date or archive.`)
      : new UnavailableError(`The response from ${host} can't be read as HTTP: ${error.message}.`);
  }
  // undici has no code for chunks that stop short on a closing connection.
  if (error.message.includes("Invalid EOF state")) Object.assign(error, { code: "UND_ERR_SOCKET" });
  const code = codeOf(error);
  if (code === "UND_ERR_HEADERS_OVERFLOW") {
    return new LimitError(`The headers from ${host} are larger than the limit of ${MAX_HEADER_BYTES / 1024} KB.`);
  }
  if (/^UND_ERR_(INVALID_ARG|NOT_SUPPORTED|REQ_CONTENT_LENGTH_MISMATCH)$/.test(code ?? "")) {
    return new UsageError(`The request to ${host} can't be sent: ${error.message}.`);
  }
  const fault = faultOfCode(code);
  if (!fault) return new UnavailableError(`The request to ${host} failed: ${withoutCredentials(error.message)}.`);
  let problem = `${FAULTS[fault][1]} (${code}).`;
  if (fault === "certificate" || fault === "handshake") problem = tlsProblem(error, fault, offersInsecure);
  if (code === "ERR_PAST_CONTENT_LENGTH") problem = "sent more than its Content-Length, and no sign of the end.";
  return new UnavailableError(`${host} ${problem}`, { cause: error });
}
