// The labels that a person has put on one search, and the pairs and the request that they make.

import { promoted, type Result, type ReviewedEvent } from "../api/types";

/** A rank, or one of the API's other modes. */
export type Negative = number | "auto" | "custom" | "none";

export interface Marks {
  kept: number[];
  positiveText: string;
  negative: Negative;
  negativeText: string;
}

export interface Label {
  text: string;
  /** Absent for written text. */
  rank?: number;
}

export const UNMARKED: Marks = { kept: [], positiveText: "", negative: "none", negativeText: "" };

const written = (text: string): Label | undefined =>
  /\P{White_Space}/u.test(text) ? { text: text.normalize("NFC") } : undefined;

export function togglePositive(marks: Marks, rank: number): Marks {
  const kept = marks.kept.includes(rank)
    ? marks.kept.filter((each) => each !== rank)
    : [...marks.kept, rank];
  return { ...marks, kept, negative: marks.negative === rank ? "none" : marks.negative };
}

export function chooseNegative(marks: Marks, negative: Negative): Marks {
  return { ...marks, negative, kept: marks.kept.filter((rank) => rank !== negative) };
}

export function suggestion(marks: Marks, results: Result[]): Result | undefined {
  return results.find(({ rank }) => !marks.kept.includes(rank));
}

/** One for each pair, in the server's order: equal texts merge under their lowest rank. */
export function positives(marks: Marks, results: Result[]): Label[] {
  const kept = results.filter(({ rank }) => marks.kept.includes(rank));
  const all = [...kept, written(marks.positiveText)].filter((label) => label !== undefined);
  return all.filter((label, index) => all.findIndex(({ text }) => text === label.text) === index);
}

export function negative(marks: Marks, results: Result[]): Label | undefined {
  if (marks.negative === "auto") return suggestion(marks, results);
  if (marks.negative === "custom") return written(marks.negativeText);
  return results.find(({ rank }) => rank === marks.negative);
}

export function promotionRequest(marks: Marks): object {
  const isRank = typeof marks.negative === "number";
  return {
    kept_ranks: marks.kept,
    positive_text: written(marks.positiveText)?.text,
    negative_mode: isRank ? "rank" : marks.negative,
    negative_rank: isRank ? marks.negative : undefined,
    negative_text: marks.negative === "custom" ? marks.negativeText : undefined,
  };
}

/** The ranks that a search's decision labelled. */
export function decidedMarks(event: ReviewedEvent): Marks {
  const decision = promoted(event);
  const kept = decision?.positive_ranks ?? [];
  return { ...UNMARKED, kept, negative: decision?.hard_negative_rank ?? "none" };
}
