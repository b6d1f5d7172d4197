import { BacktrawlError, codeOf, LimitError, UnavailableError, UsageError } from "../model/errors.js";
import { withoutCredentials } from "../model/urls.js";

export const MAX_HEADER_BYTES = 256 * 1024;

/** Each kind of network fault: the error codes that mean it, and its cause in plain words. */
const FAULTS = {
  unknownHost: [/^(ENOTFOUND|EAI_\w+|ENODATA)$/, "is an unknown host, or you are offline"],
  refused: [/^ECONNREFUSED$/, "refused the connection"],
  unreachable: [/^E(HOST|NET)(UNREACH|DOWN)$/, "can't be reached from this network"],
  timeout: [/TIMEOUT$|^ETIMEDOUT$/, "timed out"],
  cut: [/^(ECONNRESET|ECONNABORTED|EPIPE|UND_ERR_SOCKET|UND_ERR_RES_CONTENT_LENGTH_MISMATCH)$/, "cut the connection"],
  certificate: [/CERT|^UNABLE_TO_|^INVALID_(CA|PURPOSE)$/, "has a bad certificate"],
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

/** A socket's or undici's error as ours. It names only the host, since a URL may hold a token. */
export function explain(error: unknown, host: string): unknown {
  // An error with a path is about the file being uploaded.
  if (error instanceof BacktrawlError || !(error instanceof Error) || "path" in error) return error;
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
  const detail = fault === "certificate" ? error.message : code;
  return new UnavailableError(`${host} ${FAULTS[fault][1]} (${detail}).`, { cause: error });
}
