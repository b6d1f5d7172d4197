import { STATUS_CODES } from "node:http";
import type { HeaderFields } from "../../model/capture.js";
import { fieldLine } from "./fields.js";

/** The status line and headers of an HTTP response, with the empty line that ends them. */
export function httpHead(status: number, headers: HeaderFields): Buffer {
  const lines = Object.entries(headers).flatMap(([name, value]) => {
    if (value === undefined) return [];
    return (name.toLowerCase() === "set-cookie" ? value.split("\n") : [value]).map((one) => fieldLine(name, one));
  });
  return Buffer.from(`HTTP/1.1 ${status} ${STATUS_CODES[status] ?? "Unknown"}\r\n${lines.join("")}\r\n`);
}
