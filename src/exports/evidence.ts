export { type CaptureOptions, capture } from "../jobs/capture/capture.js";
export type { Stamp } from "../jobs/evidence/audit.js";
export type { CaptureRow } from "../jobs/evidence/file-rows.js";
export { type PublishOptions, publish } from "../jobs/publish.js";
export { type SaveOptions, type SaveRow, save } from "../jobs/save/save.js";
export { type Seal, type SealOptions, seal } from "../jobs/seal.js";
export { type Verification, type VerifyOptions, verify } from "../jobs/verify/verify.js";
