export type { Stamp } from "../jobs/evidence/audit.js";
export { type Verification, type VerifyOptions, verify } from "../jobs/verify/verify.js";
