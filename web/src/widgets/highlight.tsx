// Marks the words of a query in a text, whatever their case and accents.

import type { ComponentChildren } from "preact";

export type Highlighter = (text: string) => ComponentChildren;

const UNSPACED = "\\p{scx=Han}\\p{scx=Hira}\\p{scx=Kana}\\p{sc=Thai}\\p{sc=Laoo}\\p{sc=Khmr}";
const SPACED_WORD = new RegExp(`(?:(?![${UNSPACED}])[\\p{L}\\p{N}\\p{M}])+`, "gu");
const UNSPACED_WORD = new RegExp(`^(?:(?=[\\p{L}\\p{M}])[${UNSPACED}])+$`, "u");
// These would light up every text, and say nothing about any.
const COMMON = new Set(
  `a an and are as at be by do for from i in is it my of on or that the to with d ll m re s t ve
   com da das de dos e em na no o os para por que um uma`.split(/\s+/),
);
const segmenter = new Intl.Segmenter(undefined, { granularity: "word" });

const fold = (word: string) =>
  word
    .normalize("NFD")
    .replace(/[\u0300-\u036f]/g, "")
    .toLowerCase();
// Rough, since a miss only leaves a word unmarked: "watered" finds "watering" and "water".
const stem = (word: string) => word.replace(/(?<=.{3})(ing|ed|es|e|s)$/, "");

export function highlighter(query: string): Highlighter {
  const spaced = (query.match(SPACED_WORD) ?? []).map(fold);
  const telling = spaced.filter((word) => !COMMON.has(word));
  const wanted = new Set((telling.length ? telling : spaced).map(stem));
  // A script without spaces is searched for the query's words as they stand, longest first.
  const unspaced = [...new Set(Array.from(segmenter.segment(query), (each) => each.segment))]
    .filter((word) => UNSPACED_WORD.test(word))
    .sort((a, b) => b.length - a.length);
  const words = new RegExp([...unspaced, `(${SPACED_WORD.source})`].join("|"), "gu");

  return (text) => {
    const parts: ComponentChildren[] = [];
    let done = 0;
    for (const { 0: word, 1: isSpaced, index } of text.matchAll(words)) {
      if (isSpaced && !wanted.has(stem(fold(word)))) continue;
      parts.push(text.slice(done, index), <mark>{word}</mark>);
      done = index + word.length;
    }
    return [...parts, text.slice(done)];
  };
}
