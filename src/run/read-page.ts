// Reads one page: fetches it, draws it or follows its links where the job wants that, and has the pool parse it.

import { resolve, sep } from "node:path";
import pLimit from "p-limit";
import { mayBeDocument } from "../formats/document-kind.js";
import { type CaptureHead, headOf, mediaType } from "../model/capture.js";
import { dateCell, distance, instantOf, isoDate, toTimestamp } from "../model/dates.js";
import { BacktrawlError, NotArchivedError } from "../model/errors.js";
import { costsOneInput, type PlainFailure, plainError, plainFlaw } from "../model/failures.js";
import { flawError } from "../model/flaws.js";
import { clipped, periodOf } from "../model/periods.js";
import { fragmentOf, pageKey, viewOf, withoutCredentials, withoutFragment } from "../model/urls.js";
import { onTurn } from "../net/fetcher.js";
import type { Reservation } from "../net/waiting.js";
import { type HeldBody, holdPage, mayBeOfKind, notOfKind, pageBody } from "../read/page.js";
import { type Reader, type ReadRequest, requestedFrom } from "../read/reader.js";
import { isRemote } from "../storage/paths.js";
import type { PageTask, ParserPool } from "./page-task.js";
import type { PageInput } from "./parse.js";
import type { Part } from "./part.js";
import { connectionsOf, type Settings } from "./settings.js";
import { type PageUnit, requestOf } from "./unit.js";

export interface PageAccess {
  reader: Reader;
  /** Gives the handle of the index in which revisits find their originals. */
  originals(): Promise<string>;
  signal?: AbortSignal;
}

/** A page's rows are reckoned at this many times its size, until they are there. */
const ROWS_PER_BYTE = 6;
/** Larger pages are parsed one at a time, since each thread that has parsed one stays some 200 MB larger. */
const HUGE_PAGE = 8 * 1024 * 1024;

export function pageFailure(
  unit: PageUnit,
  settings: Settings,
  error: BacktrawlError,
  head?: CaptureHead,
): PlainFailure {
  const url = withoutCredentials(unit.url);
  const requested = requestedFrom(settings, requestOf(unit));
  return {
    input: unit.kind === "memento" || unit.kind === "near" || unit.kind === "saved" ? requested : url,
    error: { status: head?.status, ...plainError(error) },
    page: {
      url: unit.kind === "saved" && head ? head.url : url,
      readFrom: head?.readFrom ?? requested,
      date: head ? (dateCell(head.date) ?? undefined) : unit.kind === "record" ? unit.date : undefined,
      linkedFrom: unit.kind === "live" && unit.linkedFrom ? withoutCredentials(unit.linkedFrom) : undefined,
      isLink: unit.kind === "memento" ? unit.isLink : undefined,
    },
    carried: unit.carried,
  };
}

/** An address that no index gave is answered by the nearest capture, which may lie outside the range or the period. */
export function requireInDates(unit: PageUnit, { date }: CaptureHead, { range, sample }: Settings): void {
  if (unit.kind !== "memento" || unit.period) return;
  const period = sample ? clipped(periodOf(instantOf(unit.timestamp), sample.per), range) : range;
  if (period && distance(date, period) > 0) {
    const asked = sample ? `the ${sample.per} that it stands for` : "--from and --to";
    throw new NotArchivedError(`It leads to a capture of ${isoDate(date)}, outside ${asked}.`);
  }
}

/** Where a record's scripts and data are looked for: in the folder that the user named, or else around its file. */
export function folderOf(unit: PageUnit, { render }: Settings): string | undefined {
  if (unit.kind !== "record" || !render) return undefined;
  const file = unit.place?.volume.path ?? unit.path;
  if (isRemote(file)) return file;
  return render.inputPaths?.find((path) => resolve(file).startsWith(resolve(path) + sep)) ?? file;
}

/** Gives the function that turns a page into its part. Room for the rows is taken from the reservation. */
export function pageReader(
  task: PageTask,
  pool: ParserPool,
  { reader, originals, signal }: PageAccess,
): (unit: PageUnit, reservation: Reservation) => Promise<Part> {
  const { settings, partPerPage, reads, via = [] } = task;
  // A browser goes on by itself.
  const followsOnward = task.followsOnward === true && !settings.render;
  const withConnection = pLimit(connectionsOf(settings));
  const alone = pLimit(1);

  /** A job that accounts for every page counts it as a failure, unless it is one of a file's or folder's. Others pass over it. */
  function noPage(unit: PageUnit, type: string | undefined): Part {
    const isOfFile = (unit.kind === "record" ? unit.place : unit.kind === "saved" && unit.isFound) && via.length === 0;
    const wanted = reads === "documents" ? "an HTML page, a PDF or plain text" : "an HTML page";
    if (partPerPage && !isOfFile) throw new BacktrawlError(`It is ${mediaType(type) || "a file"}, not ${wanted}.`);
    return { batches: [], failures: [], stats: { inputs: 1, skipped: { [notOfKind(reads)]: 1 } } };
  }

  /** The body is undefined if it is no page's. `onHead` is told as soon as there is a capture. */
  async function load(
    request: ReadRequest,
    reservation: Reservation,
    onHead?: (page: CaptureHead) => void,
  ): Promise<{ page: CaptureHead; body: Buffer | undefined }> {
    let held: HeldBody | undefined;
    try {
      // The capture must not outlive this step, since it holds the start of its body in memory.
      const page = await withConnection(async () => {
        signal?.throwIfAborted();
        pool.warmUp();
        const capture = await reader.page({ ...request, originals, signal });
        const head = headOf(capture);
        onHead?.(head);
        try {
          if (mayBeOfKind(head.headers["content-type"], reads)) held = await holdPage(capture, reads);
        } finally {
          capture.discard?.();
        }
        return head;
      });
      if (held) await reservation.take(held.length * ROWS_PER_BYTE, signal);
      const body = held && (await pageBody({ headers: page.headers, flaws: page.flaws, body: held.read }, reads));
      reservation.resize((body?.length ?? 0) * ROWS_PER_BYTE);
      return { page, body };
    } finally {
      held?.release();
    }
  }

  function parse(input: PageInput): Promise<Part> {
    const run = (): Promise<Part> => pool.run(input, { bytes: input.body.length, signal });
    return input.body.length > HUGE_PAGE ? alone(run) : run();
  }

  return async function readPage(unit, reservation) {
    const type = unit.kind === "memento" && !unit.redirects ? unit.listed?.mime : undefined;
    // A memento that its index lists with such a type needn't be fetched to find that it is no page.
    const isNoPage = !mayBeDocument(type) || (reads !== "documents" && mediaType(type) === "application/pdf");
    if (!partPerPage && isNoPage) return noPage(unit, undefined);
    let first: CaptureHead | undefined;
    /** Says which page the unit has led to, for its failure. */
    let way = "";
    try {
      let turn = 0;
      const asked = (request: ReadRequest): ReadRequest => ({ ...request, asker: onTurn(unit.asker, turn++) });
      let { page, body } = await load(asked(requestOf(unit)), reservation, (head) => {
        first = head;
      });
      const isStandIn = unit.kind === "memento" && unit.period && toTimestamp(page.date) !== unit.timestamp;
      const standIn = isStandIn ? isoDate(page.date) : undefined;
      requireInDates(unit, page, settings);
      // Each record of a whole file is a page of its own, and so is a saved page.
      const standsAlone = unit.kind === "saved" || (unit.kind === "record" && unit.place !== undefined);
      let mayLeadOn = followsOnward && !standsAlone;
      const draw = async (fragment = ""): Promise<void> => {
        if (!body) return;
        const url = withoutFragment(page.url);
        const how = {
          signal,
          asked: unit.url,
          folder: folderOf(unit, settings),
          takesDocuments: reads === "documents",
          fragment,
          mayFollow: () => !standsAlone,
        };
        ({ head: page, body } = await reader.draw({ ...page, url }, body, how));
        if (page.url === url) page = { ...page, url: url + viewOf(fragment) };
        reservation.resize(body.length * ROWS_PER_BYTE);
      };
      if (settings.render) await draw(fragmentOf(unit.url) || fragmentOf(page.url));

      const follow = async (link: string, how: string): Promise<void> => {
        const { flawsOfLink, linkRequest } = await import("./via.js");
        const inherited = flawsOfLink(page);
        way = `It ${how} ${withoutCredentials(link)}. `;
        reservation.resize(0);
        ({ page, body } = await load(asked(linkRequest(link, page, unit, settings)), reservation));
        page = { ...page, flaws: [...inherited, ...(page.flaws ?? [])] };
        if (settings.render) await draw();
        mayLeadOn = followsOnward;
      };
      /** Parses the page, or the one that it sends its reader on to. Undefined if that is no HTML. */
      const parseOnward = async (asked: Pick<PageInput, "via" | "carried">): Promise<Part | undefined> => {
        for (const followed = new Set<string>(); body; ) {
          const part = await parse({ ...asked, page, body, mayLeadOn });
          if (!part.onward) return part;
          mayLeadOn = (await import("./via.js")).leadsFurther(page, part.onward, followed);
          followed.add(part.onward);
          if (mayLeadOn) await follow(part.onward, "sends the reader on to");
        }
        return undefined;
      };

      const visited = new Set<string>();
      const requireNewPage = async (): Promise<void> => {
        // Sites send the addresses that they have given up to their home page.
        if (!visited.has(pageKey(page.url))) return;
        throw new (await import("./via.js")).NoLinkError(`That only redirects back to ${page.url}.`);
      };
      for (const pattern of via) {
        const found = await parseOnward({ via: pattern });
        if (!found) break;
        await requireNewPage();
        visited.add(pageKey(page.url));
        if (typeof found.note !== "string") {
          const { NoLinkError } = await import("./via.js");
          const message = `It has no link within its site whose text or address matches "${pattern[0]}".`;
          // The whole page may well have one.
          const flawed = flawError(page.flaws);
          throw flawed ? Object.assign(flawed, { message: `${message} ${flawed.message}` }) : new NoLinkError(message);
        }
        await follow(found.note, "links to");
      }
      const parsed = await parseOnward({ carried: unit.carried });
      if (!parsed) return noPage(unit, page.headers["content-type"]);
      await requireNewPage();
      const { flaw, ...part } = parsed;
      const flawed = flawError(page.flaws, flaw);
      if (flawed) part.failures.push({ ...pageFailure(unit, settings, flawed, first), error: plainFlaw(flawed) });
      return standIn ? { ...part, standIn } : part;
    } catch (error) {
      if (!costsOneInput(error)) throw error;
      const failure = pageFailure(unit, settings, error, first);
      failure.error.message = way + failure.error.message;
      return { batches: [], failures: [failure], stats: { inputs: 1 } };
    }
  };
}
