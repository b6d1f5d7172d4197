// A text's language. `eld` is quick and knows when it can't tell, but gives a language that it lacks the name of a
// neighbour. `franc` knows three times as many and always answers, so it is asked only about those that `eld` lacks.

import { eld } from "eld/extrasmall";
import { franc } from "franc";
import { singleSpaced } from "./html/visibility.js";

/** `franc`'s codes for each of `eld`'s languages that has neighbours which `eld` lacks, and for those neighbours. */
const NEIGHBOURS: Record<string, string> = {
  nl: "nld afr",
  es: "spa glg",
  pt: "por glg",
  ms: "ind zlm jav sun",
  no: "nob nno",
  tr: "tur tuk",
  fa: "pes pbu uig",
  he: "heb ydd",
  hi: "hin npi",
  mr: "mar npi",
  ru: "rus kaz kir khk tat tgk",
  uk: "ukr kaz kir khk tat tgk",
  be: "bel kaz kir khk tat tgk",
  bg: "bul mkd tgk",
  sr: "srp mkd",
};
/** What `Intl` gives no code of two letters, or another than `eld`'s. */
const CODES: Record<string, string> = { zlm: "ms", nob: "no", nno: "nn", tgl: "tl", ckb: "ku" };
const KNOWN_TO_ELD = new Set(Object.values(eld.info().Languages));

/** `eld` reads no more than about so many characters. */
const WINDOW = 300;
/** In bytes, so that a Chinese character counts for more than a letter. */
const LEAST = { forAnyAnswer: 20, forFranc: 100 };
const NO_LETTERS = /[^\p{L}\p{M}\s'’]+/gu;
const NO_WORDS = new RegExp(String.raw`\S*(?::\/\/|@|\w\/\w|_)\S*|${NO_LETTERS.source}`, "gu");

/** The words at three places, since a text may begin or end in another language than its own. */
function samplesOf(text: string): string[] {
  const count = text.length > 2 * WINDOW ? 3 : 1;
  return Array.from({ length: count }, (_, index) => {
    const start = Math.max(0, Math.round(((index + 0.5) * text.length) / count) - WINDOW / 2);
    const sample = count === 1 ? text : text.slice(start, start + WINDOW);
    // Looking for addresses takes long, and few samples have any.
    const words = sample.replace(/[/@_]/.test(sample) ? NO_WORDS : NO_LETTERS, " ");
    return singleSpaced(words).trim().normalize();
  }).filter((sample) => Buffer.byteLength(sample) >= LEAST.forAnyAnswer);
}

function francsAnswer(text: string, only?: string): string | undefined {
  const answer = franc(text, { only: only?.split(" ") });
  const code = CODES[answer] ?? new Intl.Locale(answer).language;
  return code?.length === 2 ? code : undefined;
}

/** The ISO 639-1 code of the language that most of the text is in. Null where too little tells. */
export function languageOf(text: string): string | null {
  const samples = samplesOf(text);
  const results = samples.slice(0, 2).map((sample) => eld.detect(sample));
  // A third sample can't outvote two that agree, and only `franc` would have another use for it.
  const [first, second] = results.map((result) => result.isReliable() && result.language);
  if (first && first === second && !NEIGHBOURS[first]) return first;
  results.push(...samples.slice(2).map((sample) => eld.detect(sample)));
  const votes = results.filter((result) => result.isReliable()).map(({ language }) => language);
  const winner = votes.find((vote) => votes.filter((other) => other === vote).length > votes.length / 2);
  const telling = samples.filter((_, index) => !winner || results[index]?.language === winner).join(" ");
  const isEnough = Buffer.byteLength(telling) >= LEAST.forFranc;
  // Indonesian, which `eld` calls Malay, is by far the commoner of the two.
  if (winner === "ms" && !isEnough) return null;
  if (winner) return (isEnough && NEIGHBOURS[winner] && francsAnswer(telling, NEIGHBOURS[winner])) || winner;
  const answer = isEnough ? francsAnswer(telling) : undefined;
  if (!answer) return null;
  return !KNOWN_TO_ELD.has(answer) || results.some(({ language }) => language === answer) ? answer : null;
}
