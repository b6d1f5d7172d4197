// What a URL gives today, and what its site gives for a path that it can't have.

import { hash } from "node:crypto";
import pLimit from "p-limit";
import { isLocal } from "../../archives/addresses.js";
import type { Question } from "../../collection/answer-record.js";
import { type Capture, type CaptureHead, headOf, isSuccess, MAX_PAGE_BYTES } from "../../model/capture.js";
import { type BacktrawlError, codeOf, NotKeptError } from "../../model/errors.js";
import { costsOneInput } from "../../model/failures.js";
import { RecentMap } from "../../model/recent.js";
import { hostOf } from "../../model/sites.js";
import { isLocalName } from "../../net/addresses.js";
import { faultOf } from "../../net/faults.js";
import { ASIDE, type Asker, onTurn } from "../../net/fetcher.js";
import { MAX_REDIRECTS } from "../../net/redirects.js";
import { abortable, keyedSemaphore } from "../../net/waiting.js";
import { targetOf } from "../../read/nearest.js";
import { mayBePage } from "../../read/page.js";
import type { JobContext } from "../../run/job.js";
import { leadsFurther } from "../../run/via.js";
import { isResolver, probedFolder } from "./addresses.js";
import type { Gist } from "./likeness.js";
import { Network } from "./network.js";

export interface LiveResponse {
  /** The URL that stands for the page: the one asked for, or where a DOI or short link points. */
  cited: string;
  head: CaptureHead;
  gist: Gist;
}

export interface NoResponse {
  error: BacktrawlError;
  /** Whether a name is unknown while our own network works. */
  isUnknownName: boolean;
}

interface LiveRequest {
  url: string;
  linkedFrom?: string;
  /** Whether a PDF that doesn't state its length is worth reading. */
  isDated?: boolean;
  asker?: Asker;
}

export interface LiveWeb {
  request(request: LiveRequest): Promise<LiveResponse | NoResponse>;
  /** What the site gives for a made-up name near this URL. Each `turn` is asked once for each folder. */
  probe(url: string, linkedFrom: string | undefined, turn: 1 | 2): Promise<LiveResponse | NoResponse>;
}

/** Reads as much of a capture as is worth comparing, and lets go of it. */
export type GistReader = (capture: Capture, request: LiveRequest) => Promise<Gist>;

const REMEMBERED_FOLDERS = 5000;

/** `EAI_AGAIN` and its like say that the name service failed, and nothing about the name. */
const isNoSuchName = (error: BacktrawlError): boolean =>
  faultOf(error) === "unknownHost" && /^(ENOTFOUND|ENODATA|EAI_NODATA|EAI_NONAME)$/.test(codeOf(error.cause) ?? "");

export function liveWeb({ reader, settings, signal }: JobContext, connections: number, readGist: GistReader): LiveWeb {
  const withConnection = pLimit(connections);
  const takeHost = keyedSemaphore();
  const probes = new RecentMap<string, Promise<LiveResponse | NoResponse>>(REMEMBERED_FOLDERS);
  const archives = settings.mode === "live-only" ? [] : settings.archives.filter((address) => !isLocal(address));
  const network = new Network({
    archives,
    signal,
    async answers(address) {
      const memento = { archive: address, timestamp: "" };
      if (archives.includes(address)) return reader.isUp({ url: "http://example.com/", memento, signal });
      (await reader.live({ url: address, method: "HEAD", redirect: "manual", signal, asker: ASIDE })).discard?.();
      return true;
    },
  });

  /** The host's turn comes first, so that a long list of one host's URLs leaves the connections to others. */
  function fetchOne(request: LiveRequest, redirect?: "manual"): Promise<Omit<LiveResponse, "cited">> {
    const { url, linkedFrom, asker } = request;
    const read = async (): Promise<Omit<LiveResponse, "cited">> => {
      signal.throwIfAborted();
      const streams = ({ headers }: CaptureHead): boolean => !mayBePage(headers["content-type"]);
      const limits = { maxBytes: MAX_PAGE_BYTES, takesCut: true, streams };
      const capture = await reader.live({ url, linkedFrom, redirect, signal, asker, ...limits });
      return { gist: await readGist(capture, request), head: headOf(capture) };
    };
    if (settings.offline) return withConnection(read);
    return network.watch(url, async () => {
      const release = await takeHost(new URL(url).host, settings.connections ?? 1, signal);
      return withConnection(read).finally(release);
    });
  }

  async function follow(first: LiveRequest): Promise<LiveResponse> {
    let request = first;
    let cited = first.url;
    let frameset: CaptureHead | undefined;
    for (let hops = 0, followed = new Set<string>(); ; hops++) {
      const resolves = request.url === cited && hops < MAX_REDIRECTS && isResolver(cited);
      const { head, gist } = await fetchOne(request, resolves ? "manual" : undefined);
      const onward = isSuccess(head.status) && gist.onward && leadsFurther(head, gist.onward, followed) && gist.onward;
      const next = (resolves && targetOf(head)) || onward;
      if (!next) return { cited, head: (isSuccess(head.status) && frameset) || head, gist };
      if (gist.isFrameset) frameset ??= head;
      if (onward) followed.add(onward);
      if (resolves) cited = next;
      request = { ...first, url: next, linkedFrom: head.url, asker: onTurn(first.asker, hops) };
    }
  }

  const attempt = (request: LiveRequest): Promise<LiveResponse | NoResponse> =>
    follow(request).catch((error: unknown) => {
      signal.throwIfAborted();
      if (!costsOneInput(error) || error instanceof NotKeptError) throw error;
      return { error, isUnknownName: false };
    });

  return {
    async request(request) {
      const first = await attempt(request);
      if (!("error" in first && isNoSuchName(first.error))) return first;
      const host = (first.error.cause as { hostname?: string }).hostname ?? hostOf(request.url);
      // A name inside some other network is unknown from here, whether it exists or not.
      const works = async (): Promise<boolean> => !settings.offline && network.worksFor(host);
      const question: Question = ["network works", host, request.asker?.place];
      if (isLocalName(host) || !(await abortable(reader.archives.answers.fact(question, works), signal))) return first;
      // The network may have come back only just now.
      const second = await attempt({ ...request, asker: onTurn(request.asker, "second") });
      return "error" in second ? { ...second, isUnknownName: isNoSuchName(second.error) } : second;
    },
    probe(url, linkedFrom, turn) {
      const folder = probedFolder(url);
      // The same name in every run, so that a site's log and a collection gain one entry.
      const name = hash("sha256", folder)
        .slice(0, 16)
        .replace(/\d/g, (digit) => "ghijklmnop"[Number(digit)] ?? "");
      const asker = { command: "", place: `probe ${turn}` };
      return probes.use(`${turn} ${folder}`, () => attempt({ url: folder + name, linkedFrom, asker }));
    },
  };
}
