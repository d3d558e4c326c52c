// Times, sizes and scores, as the browser's language writes them.

import { locale } from ".";

const moments = new Intl.DateTimeFormat(locale, { dateStyle: "medium", timeStyle: "short" });
const days = new Intl.DateTimeFormat(locale, { month: "short", day: "numeric", timeZone: "UTC" });
const short = new Intl.NumberFormat(locale, { maximumFractionDigits: 1 });
const durations = new Intl.NumberFormat(locale, {
  maximumSignificantDigits: 2,
  maximumFractionDigits: 0,
  roundingPriority: "morePrecision",
});
const scores = new Intl.NumberFormat(locale, {
  maximumSignificantDigits: 4,
  maximumFractionDigits: 4,
  roundingPriority: "morePrecision",
  useGrouping: false,
});
const extremes = new Intl.NumberFormat(locale, {
  notation: "scientific",
  maximumFractionDigits: 2,
});

export const formatMoment = (time: string) => moments.format(new Date(time));
export const formatDay = (date: string) => days.format(new Date(date));
export const formatScore = (score: number) =>
  score && (Math.abs(score) < 1e-4 || Math.abs(score) >= 1e9)
    ? extremes.format(score).toLowerCase()
    : scores.format(score);
export const formatMilliseconds = (count: number) => `${durations.format(count)} ms`;

export function formatBytes(count: number): string {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.floor(Math.log2(Math.max(count, 1)) / 10);
  return `${short.format(count / 1024 ** power)} ${units[power]}`;
}

/** What a `datetime-local` field shows for a time. */
export function toLocalField(time: string): string {
  const date = new Date(time);
  if (Number.isNaN(date.getTime())) return "";
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}

export const fromLocalField = (value: string) => value && new Date(value).toISOString();
