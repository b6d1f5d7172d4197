import { createCipheriv } from "node:crypto";
import { record, response, revisit, warcGz } from "../../support/warc.js";

export const HOME = "http://site.example/";

const noise = (seed: number, length: number) =>
  createCipheriv("aes-128-ctr", Buffer.alloc(16, seed), Buffer.alloc(16)).update(Buffer.alloc(length));

export const page = (name, more = {}) => ({
  url: HOME + name,
  body: `<h1>Page ${name}</h1><a href="/to/${name}">on</a>`,
  ...more,
});

/** Pages with pictures between them, which make it `megabytes` large. */
export function harvest(name: string, megabytes = 0, pages = 40) {
  const picture = (n) =>
    record(
      { "WARC-Type": "resource", "WARC-Target-URI": `${HOME}${n}.png`, "Content-Type": "image/png" },
      noise(n, Math.round((megabytes * 2 ** 20) / pages)),
    );
  const numbers = Array.from({ length: pages }, (_, n) => n);
  return {
    bytes: warcGz(numbers.flatMap((n) => [page(name + n), picture(n)])),
    targets: numbers.map((n) => `${HOME}to/${name}${n}`),
  };
}

const DIGEST = { "WARC-Payload-Digest": "sha1:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA" };
export const ORIGINAL = response(page("kept", { date: "2016-01-01T00:00:00Z", fields: DIGEST }));
export const REVISIT = revisit(page("kept", { date: "2017-01-01T00:00:00Z", fields: DIGEST }));
