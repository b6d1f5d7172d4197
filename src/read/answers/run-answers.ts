import { existsSync } from "node:fs";
import { isFiled, isLocal } from "../../archives/addresses.js";
import type { Question } from "../../collection/answer-record.js";
import type { Collection } from "../../collection/store.js";
import type { Archive } from "../../model/archive.js";
import { stagedAddress } from "../../storage/stage.js";
import type { AnswerOptions, Asking } from "./answers.js";
import type { Recorder } from "./recorder.js";
import type { Replayer } from "./replayer.js";

const REMEMBERED_FACTS = 10_000;

/** Whether a run keeps its answers, gets them from a collection, or neither. Their code loads when it is first needed. */
export class RunAnswers {
  readonly #facts = new Map<string, Promise<unknown>>();
  #recorder: Promise<Recorder> | undefined;
  #replayer: Promise<Replayer> | undefined;

  constructor(
    private readonly options: AnswerOptions,
    /** Opens `options.collection`. */
    private readonly store: () => Promise<Collection>,
  ) {}

  /** Undefined with no collection, and offline. */
  recorder(): Promise<Recorder> | undefined {
    const { collection, answersTo, offline, step, onNotice } = this.options;
    if (offline || (collection === undefined && !answersTo)) return undefined;
    this.#recorder ??= import("./recorder.js").then(
      async ({ Recorder }) =>
        new Recorder(answersTo ?? (await this.store()), { step, onNotice, holdsPages: !answersTo }),
    );
    return this.#recorder;
  }

  /** Undefined unless offline. */
  replayer(): Promise<Replayer> | undefined {
    if (!this.options.offline) return undefined;
    this.#replayer ??= import("./replayer.js").then(({ Replayer }) => Replayer.open(this.options));
    return this.#replayer;
  }

  /** A value that only the network or this machine can tell. It is asked once, and kept for offline runs. */
  fact<T>(question: Question, ask: () => Promise<T>): Promise<T> {
    const answers = this.recorder() ?? this.replayer();
    if (!answers) return ask();
    if (this.#facts.size >= REMEMBERED_FACTS) this.#facts.clear();
    const key = JSON.stringify(question);
    const value = this.#facts.get(key) ?? answers.then((opened) => opened.fact(question, ask));
    this.#facts.set(key, value);
    return value as Promise<T>;
  }

  /** The archive behind the answers. Offline, `open` is called only for one on this machine, and for what they lack. */
  async archiveAt(address: string, { asker, neededBy }: Asking, open: () => Promise<Archive>): Promise<Archive> {
    const replayer = await this.replayer();
    const answers = replayer ?? (await this.recorder());
    if (!answers) return open();
    const isHere = (): boolean => isLocal(address) && existsSync(new URL(stagedAddress(address).replace(/\*$/, "")));
    const behind = async (): Promise<Archive> => (!replayer || isHere() ? open() : replayer.archiveFromPages(address));
    const archive = answers.archiveAt(address, { asker, neededBy }, behind);
    return isFiled(address) ? archive : { ...archive, needed: undefined };
  }

  async close(): Promise<void> {
    await (await (this.#recorder ?? this.#replayer)?.catch(() => undefined))?.close();
  }
}
