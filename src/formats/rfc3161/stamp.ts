import type { X509Certificate } from "node:crypto";
import { isoDate } from "../../model/dates.js";
import { BacktrawlError } from "../../model/errors.js";
import { readToken } from "./token.js";
import { mayStamp, nameOf, rootOf, validAt } from "./trust.js";

/** A stamp for this data. If it isn't `trusted`, anyone may have made it. */
export interface SoundStamp {
  authority: string;
  time: string;
  trusted: boolean;
  /** The trusted certificate that vouches for the authority. */
  root?: string;
}

/** A stamp that no root could mend, with a clause that says why. */
interface BrokenStamp {
  fault: string;
}

function judge(der: Uint8Array, data: Uint8Array, roots: X509Certificate[], nonce?: bigint): SoundStamp | BrokenStamp {
  const token = readToken(der);
  const time = isoDate(token.time);
  if (!token.covers(data)) return { fault: "it is a stamp for other data" };
  if (nonce !== undefined && token.nonce !== nonce) return { fault: "its nonce is another request's" };
  const signer = [...token.certificates, ...roots].find(token.names);
  if (!signer) return { authority: "an authority whose certificate the stamp doesn't hold", time, trusted: false };
  const authority = nameOf(signer);
  if (!token.signedBy(signer)) return { fault: "its signature doesn't hold" };
  if (!mayStamp(signer)) return { fault: `its signer, ${authority}, lacks the time-stamping key usage` };
  if (!validAt(signer, token.time)) return { fault: `the certificate of ${authority} was not valid at ${time}` };
  const root = rootOf(signer, token.certificates, roots, token.time);
  return { authority, time, trusted: Boolean(root), root: root && nameOf(root) };
}

/** Checks an RFC 3161 reply against the data, offline. `roots` are trusted beside FreeTSA's and Node's. */
export function checkStamp(
  der: Uint8Array,
  data: Uint8Array,
  roots: X509Certificate[],
  nonce?: bigint,
): SoundStamp | BrokenStamp {
  try {
    return judge(der, data, roots, nonce);
  } catch (error) {
    return { fault: error instanceof BacktrawlError ? error.message : "it is damaged, or no RFC 3161 reply" };
  }
}
