// Keeps each answer in the collection before its reader gets to its end, so that no row outlives the answer it came from.
import { randomUUID } from "node:crypto";
import { type AnswerLine, answerRecord, type Question } from "../../collection/answer-record.js";
import type { Collection } from "../../collection/store.js";
import type { Memento, MementoQuery } from "../../model/archive.js";
import type { Capture } from "../../model/capture.js";
import { costsOneInput } from "../../model/failures.js";
import { flawsOfBody } from "../../model/flaws.js";
import { withoutCredentials } from "../../model/urls.js";
import { withoutSecrets } from "../../net/credentials.js";
import { UnderWay } from "../../net/waiting.js";
import { type Spool, spool } from "../../storage/spool.js";
import {
  type AnswerEnd,
  Answers,
  type Asking,
  askerOf,
  bodyQuestion,
  type KeptHead,
  keptError,
  listingQuestions,
  partQuestion,
} from "./answers.js";
import { mementoLine } from "./listings.js";

/** A long answer is written in parts of about so many characters. */
const PART_LENGTH = 256 * 1024;
/** Bytes of a body to a line. */
const LINE_BYTES = 48 * 1024;

interface RecorderOptions {
  step?: string;
  /** Whether a capture's `keptAs` speaks of this collection, and not of the cache. */
  holdsPages: boolean;
  onNotice?(text: string): void;
}

/** One answer, as it is written. It counts only once its end is. */
class AnswerWriter {
  #lines: AnswerLine[] = [];
  #length = 0;
  #parts: AnswerEnd["parts"];

  constructor(
    private readonly write: (questions: Question[], lines: AnswerLine[], isPrivate?: true) => Promise<void>,
    private readonly questions: Question[],
  ) {}

  /** True if it is time to `flush`. */
  add(line: AnswerLine): boolean {
    this.#lines.push(line);
    this.#length += line[1].length;
    return this.#length >= PART_LENGTH;
  }

  flush(): Promise<void> {
    this.#parts ??= [randomUUID(), 0];
    this.#length = 0;
    return this.write([partQuestion(this.#parts[0], this.#parts[1]++)], this.#lines.splice(0));
  }

  async addBytes(chunk: Uint8Array): Promise<void> {
    const bytes = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
    for (let at = 0; at < bytes.length; at += LINE_BYTES) {
      if (this.add(["bytes", bytes.toString("base64", at, at + LINE_BYTES)])) await this.flush();
    }
  }

  end(end: AnswerEnd): Promise<void> {
    return this.write(
      this.questions,
      [...this.#lines, ["end", JSON.stringify({ ...end, parts: this.#parts })]],
      end.head?.isPrivate,
    );
  }
}

/** A stand-in is the Reader's own conclusion, which it draws again. */
function keptHeadOf(capture: Capture): KeptHead {
  const { url, date, status, headers, readFrom, archive, flaws, request, isPrivate } = capture;
  return {
    url: withoutCredentials(url),
    date: Number(date),
    status,
    headers: withoutSecrets(headers),
    readFrom: withoutCredentials(readFrom),
    archive,
    flaws: flaws && flawsOfBody(flaws),
    request,
    isPrivate,
  };
}

export class Recorder extends Answers {
  /** The answers whose readers couldn't wait for them. */
  readonly #underWay = new UnderWay();
  #failure: { error: unknown } | undefined;
  #lastTime = 0;
  #isReadOnly = false;

  constructor(
    private readonly collection: Collection,
    private readonly options: RecorderOptions,
  ) {
    super();
  }

  async capture(questions: Question[], asking: Asking, ask: () => Promise<Capture>): Promise<Capture> {
    if (asking.asker?.isAside) return ask();
    const answer = this.#begin(questions, asking);
    const capture = await ask().catch(async (error: unknown) => {
      if (costsOneInput(error) && !asking.signal?.aborted) await answer.end({ error: keptError(error) });
      throw error;
    });
    if (!capture.keptAs || !this.options.holdsPages) return this.#keptAsItIsRead(capture, answer, asking);
    await answer.end({ head: keptHeadOf(capture), sha256: capture.keptAs }).catch((error: unknown) => {
      capture.discard?.();
      throw error;
    });
    return capture;
  }

  async *listing(
    archive: string,
    query: MementoQuery,
    asking: Asking,
    ask: (query: MementoQuery) => AsyncIterable<Memento>,
  ): AsyncGenerator<Memento> {
    const answer = this.#begin([listingQuestions(archive, query)[0]], asking);
    const onOddLine = (line: string): void => {
      answer.add(["odd", JSON.stringify(withoutCredentials(line))]);
      query.onOddLine?.(line);
    };
    let end: AnswerEnd | undefined = { isStopped: true };
    try {
      for await (const memento of ask({ ...query, onOddLine })) {
        if (answer.add(mementoLine(memento, archive))) await answer.flush();
        yield memento;
      }
      end = {};
    } catch (error) {
      end = costsOneInput(error) ? { error: keptError(error) } : undefined;
      throw error;
    } finally {
      const { from, to, newestFirst, sample, needsDigests, limit, signal } = query;
      if (end && !signal?.aborted)
        await answer.end({ ...end, query: { from, to, newestFirst, sample, needsDigests, limit } });
    }
  }

  async fact<T>(question: Question, ask: () => Promise<T>): Promise<T> {
    const value = await ask();
    await this.#begin([question], {}).end({ value });
    return value;
  }

  /** For an asker that was to keep a body as a page, and doesn't. */
  async keepBody(chunks: AsyncIterable<Uint8Array>): Promise<void> {
    const body = await spool(chunks);
    try {
      const answer = this.#begin([bodyQuestion(body.sha256)], {});
      for await (const chunk of body.read()) await answer.addBytes(chunk);
      await answer.end({});
    } finally {
      body.release();
    }
  }

  async close(): Promise<void> {
    await this.#underWay.ended();
    if (this.#failure) throw this.#failure.error;
  }

  #begin(questions: Question[], asking: Asking): AnswerWriter {
    const { step, onNotice } = this.options;
    return new AnswerWriter(async (keys, lines, isPrivate) => {
      if (this.#failure) throw this.#failure.error;
      if (this.#isReadOnly) return;
      // Answers are told apart by their time, so the clock may not run backwards.
      this.#lastTime = Math.max(Date.now(), this.#lastTime);
      const record = answerRecord(keys, { time: this.#lastTime, step, ...askerOf(asking) }, lines, isPrivate);
      if ((await this.collection.addRecord(record)) || this.#isReadOnly) return;
      this.#isReadOnly = true;
      onNotice?.("The collection is read-only, so it keeps nothing of this run for --offline.");
    }, questions);
  }

  /** For a response that no record of a page holds yet. Only as much of its body is kept as its reader takes. */
  #keptAsItIsRead(capture: Capture, answer: AnswerWriter, { asker, signal }: Asking): Capture {
    let isEnded = false;
    const end = (how: AnswerEnd): Promise<void> | undefined => {
      if (isEnded || signal?.aborted) return undefined;
      isEnded = true;
      return answer.end({ ...how, head: keptHeadOf(capture) });
    };
    async function* body(): AsyncGenerator<Uint8Array> {
      let how: AnswerEnd | undefined = { isStopped: true };
      let held: Spool | undefined;
      try {
        held = asker?.keepsUpTo ? await spool(capture.body(), undefined, asker.keepsUpTo) : undefined;
        for await (const chunk of held?.read() ?? capture.body()) {
          if (!held) await answer.addBytes(chunk);
          yield chunk;
        }
        how = { sha256: held?.sha256 };
      } catch (error) {
        how = costsOneInput(error) ? { error: keptError(error) } : undefined;
        throw error;
      } finally {
        held?.release();
        if (how) await end(how);
      }
    }
    const discard = (): void => {
      capture.discard?.();
      const written = end({ isStopped: true })?.catch((error: unknown) => {
        this.#failure ??= { error };
      });
      if (written) this.#underWay.add(written);
    };
    return { ...capture, body, discard };
  }
}
