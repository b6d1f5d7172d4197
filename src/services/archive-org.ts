import { readFile } from "node:fs/promises";
import { textOf, verdictOn } from "../archives/responses.js";
import { isSuccess } from "../model/capture.js";
import { BacktrawlError, RefusedError, UsageError } from "../model/errors.js";
import type { NetOptions } from "../net/fetcher.js";
import type { Judge } from "../net/retry.js";
import { archiveFetcher } from "../net/stack.js";
import { archiveOrgKeys, endpointFrom, fileBody, followingWithin, TurnedAwayError } from "./account.js";

const SPAM = /appears to be spam/i;
/** A study's folder may hold a script or a `.env` with the keys. Such files are no larger than this. */
const SETTINGS_BYTES = 1024 * 1024;

export interface ArchiveOrgItem {
  id: string;
  endpoint: string;
  /** Where a file of the item can be downloaded. */
  mirror(file: string): string;
  /** `itemBytes` is the size of all files together. */
  put(file: { name: string; path: string; bytes: number; md5: string }, itemBytes: number): Promise<void>;
}

function metadataHeaders(pairs: [string, string][]): Record<string, string> {
  const values = new Map<string, string[]>();
  for (const [given, value] of pairs) {
    const key = given.trim().toLowerCase();
    if (!/^[a-z][\w.-]*$/.test(key)) {
      throw new UsageError(`--meta "${given}" is not a valid key. Use letters, digits, dots, hyphens and underscores.`);
    }
    values.set(key, [...(values.get(key) ?? []), value]);
  }
  if (!values.has("mediatype")) values.set("mediatype", ["data"]);
  const headers = [...values].flatMap(([key, list]) =>
    list.map((value, index) => [
      `x-archive-meta${list.length > 1 ? String(index).padStart(2, "0") : ""}-${key.replaceAll("_", "--")}`,
      /^(?!uri\()[!-~]*$/.test(value) ? value : `uri(${encodeURIComponent(Buffer.from(value).toString())})`,
    ]),
  );
  return Object.fromEntries(headers);
}

const judge: Judge = async (response) => {
  if (response.status === 503) return SPAM.test(await textOf(response)) ? "final" : "slow-down";
  return response.status < 400 || response.status === 413 ? "final" : verdictOn(response);
};

/** An archive.org item. Checks the name, metadata and keys at once, and sends no request yet. */
export function openItem(
  id: string,
  metadata: [string, string][],
  net: NetOptions,
  signal?: AbortSignal,
): ArchiveOrgItem {
  if (!/^[A-Za-z0-9][\w.-]{4,99}$/.test(id)) {
    throw new UsageError(
      `--item "${id}" is not a valid identifier. Use 5 to 100 letters, digits, dots, hyphens or underscores, a letter or digit first.`,
    );
  }
  const described = metadataHeaders(metadata);
  const keys = archiveOrgKeys();
  const endpoint = endpointFrom("BACKTRAWL_IA_S3_URL", "https://s3.us.archive.org");
  const fetcher = followingWithin(endpoint, archiveFetcher(endpoint, "memento", net, judge));
  const pathOf = (file: string): string => `${id}/${file.split("/").map(encodeURIComponent).join("/")}`;
  let exists = false;

  return {
    id,
    endpoint,
    mirror: (file) => `https://archive.org/download/${pathOf(file)}`,
    async put({ name, path, bytes, md5 }, itemBytes) {
      if (bytes <= SETTINGS_BYTES && keys.areIn(await readFile(path))) {
        throw new RefusedError("It holds your secret key, so it was not sent. Keep keys outside the folder.");
      }
      const creationHeaders = {
        "x-archive-auto-make-bucket": "1",
        "x-archive-size-hint": String(itemBytes),
        ...described,
      };
      const headers = {
        authorization: keys.authorization(),
        "content-length": String(bytes),
        "content-md5": md5,
        "x-archive-queue-derive": "0",
        // The item may hold another folder's file of the same name.
        "x-archive-keep-old-version": "1",
        ...(!exists && creationHeaders),
      };
      const body = fileBody(path, 0, bytes);
      const response = await fetcher({ url: `${endpoint}/${pathOf(name)}`, method: "PUT", headers, body, signal });
      const text = await textOf(response);
      exists ||= isSuccess(response.status);
      if (isSuccess(response.status)) return;
      const said = keys.quote(/<Message>([^<]*)/.exec(text)?.[1] ?? text.replace(/<[^<>]*>/g, " "));
      const answer = `archive.org answered ${response.status}${said && ` (${said})`}.`;
      if (SPAM.test(text)) throw new TurnedAwayError(`${answer} Ask archive.org to lift the block.`);
      if (response.status !== 401 && response.status !== 403) throw new BacktrawlError(answer);
      throw new TurnedAwayError(`${answer} Check your keys, and that the item ${id} is free or yours.`);
    },
  };
}
