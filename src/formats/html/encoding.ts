import { isAscii, isUtf8 } from "node:buffer";
import { createRequire } from "node:module";
import { labelToName, legacyHookDecode } from "@exodus/bytes/encoding.js";
import { UsageError } from "../../model/errors.js";

const require = createRequire(import.meta.url);

export function encodingNamed(label: string): string {
  const name = labelToName(label);
  if (!name || name === "replacement") {
    throw new UsageError(`"${label}" is not an encoding. Name one such as utf-8, windows-1252 or shift_jis.`);
  }
  return name;
}

export function pageEncoding(bytes: Uint8Array, contentType: string | undefined): string {
  const transportLayerEncodingLabel = /charset\s*=\s*["']?([^\s"';,]+)/i.exec(contentType ?? "")?.[1];
  const declared = require("html-encoding-sniffer")(bytes, { transportLayerEncodingLabel, defaultEncoding: "" });
  if (declared) return declared;
  if (isAscii(bytes)) return "windows-1252";
  if (isUtf8(bytes)) return "UTF-8";
  return labelToName(require("chardet").detect(bytes) ?? "") ?? "windows-1252";
}

export function decodePage(bytes: Uint8Array, contentType: string | undefined, encoding?: string): string {
  return legacyHookDecode(bytes, encoding ?? pageEncoding(bytes, contentType));
}
