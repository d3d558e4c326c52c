// The pages' words in the browser's language. The English phrase is the key of its translation,
// so a phrase that has none fails the type check.

import { portuguese } from "./portuguese";

export type Phrase = keyof typeof portuguese;

export const locale = navigator.languages.find((tag) => /^(en|pt)(-[A-Z]{2})?$/i.test(tag)) ?? "en";

const isPortuguese = locale.startsWith("pt");
const numbers = new Intl.NumberFormat(locale);

export const formatCount = numbers.format;

/** The phrase, with each `{name}` filled in. */
export function t(phrase: Phrase, values: Record<string, string | number> = {}): string {
  return (isPortuguese ? portuguese[phrase] : phrase).replace(/\{(\w+)\}/g, (whole, name) => {
    const value = values[name] ?? whole;
    return typeof value === "number" ? formatCount(value) : value;
  });
}

export function plural(n: number, one: Phrase, many: Phrase): string {
  return t(n === 1 ? one : many, { n });
}
