// What a collection keeps beside pages: the answer that each request of a run got.

import { hash } from "node:crypto";
import { privateFields } from "../formats/warc/capture.js";
import type { ArchiveRecord } from "../formats/warc/record.js";
import { storedWarcRecord, warcRecord } from "../formats/warc/write.js";
import { isoDate } from "../model/dates.js";

/** Digests of the questions that the record answers, with a space between them. */
const KEYS_FIELD = "Backtrawl-Answers";
/** An `AnswerLabel`, as JSON. */
const LABEL_FIELD = "Backtrawl-Answered";
/** A block of up to so many characters is not worth compressing. */
const SHORT_RECORD = 2048;

/** When an answer was given, and to whom. */
export interface AnswerLabel {
  /** In milliseconds. */
  time: number;
  step?: string;
  /** A digest of the job and its options. */
  command?: string;
  /** Which of the run's inputs asked. */
  place?: string;
}

/** A line of an answer's block. Its value holds no line end. */
export type AnswerLine = [name: string, value: string];

/** A question is a kind and what it is about, in words that no release changes. */
export type Question = [kind: string, ...subject: (string | number | boolean | null | undefined)[]];

export const keyOf = (question: Question): string => hash("sha256", JSON.stringify(question)).slice(0, 32);

/** A `metadata` record of the type `application/warc-fields`, which the indexers of pywb and warcio.js pass over. */
export function answerRecord(questions: Question[], label: AnswerLabel, lines: AnswerLine[], isPrivate?: true): Buffer {
  const fields = {
    "WARC-Type": "metadata",
    "WARC-Date": isoDate(label.time),
    [KEYS_FIELD]: questions.map(keyOf).join(" "),
    [LABEL_FIELD]: JSON.stringify(label),
    ...privateFields({ isPrivate }),
    "Content-Type": "application/warc-fields",
  };
  let block = `question: ${JSON.stringify(questions[0])}\r\n`;
  for (const [name, value] of lines) block += `${name}: ${value}\r\n`;
  const bytes = Buffer.from(block);
  return block.length <= SHORT_RECORD ? storedWarcRecord(fields, bytes) : warcRecord(fields, bytes);
}

/** Undefined for a record that is no answer. */
export function answerHeadOf({ type, fields }: ArchiveRecord): { keys: string[]; label: AnswerLabel } | undefined {
  const keys = type === "metadata" ? fields[KEYS_FIELD.toLowerCase()]?.split(" ") : undefined;
  try {
    return keys && { keys, label: { ...JSON.parse(fields[LABEL_FIELD.toLowerCase()] ?? "") } };
  } catch {
    return undefined;
  }
}

export function answerLinesIn(block: Buffer): AnswerLine[] {
  return block
    .toString()
    .split("\r\n")
    .slice(1, -1)
    .map((line) => {
      const colon = line.indexOf(": ");
      return [line.slice(0, colon), line.slice(colon + 2)];
    });
}
