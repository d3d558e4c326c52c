// The review's keys. Those that come while a search's results are loading wait for them, in order,
// so that none is lost and none lands on another search.

import { effect, signal, untracked } from "@preact/signals";
import type { Desk } from "./desk";
import { chooseNegative, type Negative, togglePositive } from "./marks";

/** A rank, or a key's name. */
type Stroke = number | string;

const LETTERS = ["n", "a", "x", "w", "e", "s", "u", "j", "k"];
const WRITING: Stroke[] = ["w", "e"];
const DECIDING: Stroke[] = ["Enter", "s"];
const MOST_WAITING = 1000;

/** The key that marks a rank: 1 to 9, 0 for 10, and the same with Shift for 11 to 20. */
export const keyOfRank = (rank: number) => `${rank > 10 ? "Shift+" : ""}${rank % 10}`;

function strokeOf(event: KeyboardEvent): Stroke | undefined {
  const { key, code, target } = event;
  const isIn = (selector: string) => target instanceof Element && target.closest(selector) !== null;
  if (event.isComposing || event.altKey || isIn("dialog")) return undefined;
  if (event.ctrlKey || event.metaKey) return key === "Enter" ? key : undefined;
  if (key === "Escape" || (key === "Enter" && isIn("[type=search]"))) return "Escape";
  if (isIn("textarea, select, input:not([type=checkbox], [type=radio])")) return undefined;
  if (key === "Enter") return isIn("a, button, summary") ? undefined : key;
  if (key === "?" || key === "/") return key;
  // By the character first, since some layouts need Shift for the digits themselves.
  if (/^\d$/.test(key)) return Number(key) || 10;
  if (event.shiftKey && /^Digit\d$/.test(code)) return 10 + (Number(code.at(-1)) || 10);
  return LETTERS.find((letter) => letter === key.toLowerCase());
}

export class Keyboard {
  /** Whether `n` was pressed, so that the next digit picks the negative. */
  readonly picksNegative = signal(false);
  readonly showsKeys = signal(false);
  private waiting: Stroke[] = [];

  constructor(private readonly desk: Desk) {}

  /** Listens until the function that it gives is called. */
  listen(page: HTMLElement): () => void {
    const listening = new AbortController();
    const options = { signal: listening.signal, capture: true };
    // With the focus left on a link or button, Enter would press that again and not promote.
    const takeFocus = () => page.focus({ preventScroll: true });
    const onKey = (event: KeyboardEvent) => {
      this.desk.touches++;
      const stroke = strokeOf(event);
      if (stroke === undefined) return;
      event.preventDefault();
      takeFocus();
      if (stroke === "?") this.showsKeys.value = true;
      else if (stroke === "/") page.querySelector<HTMLElement>("[type=search]")?.focus();
      else if (!event.repeat || stroke === "j" || stroke === "k") this.take(stroke);
    };
    const onClick = ({ detail, target }: MouseEvent) => {
      this.desk.touches++;
      // What is waiting was meant for the search that the click may take off the screen.
      this.waiting = [];
      this.picksNegative.value = false;
      const pressed = target instanceof Element && target.closest("a, button");
      if (detail && pressed && !pressed.closest("dialog")) takeFocus();
    };
    takeFocus();
    addEventListener("keydown", onKey, options);
    addEventListener("click", onClick, options);
    addEventListener("popstate", () => this.waiting.splice(0), options);
    const stopWatching = effect(() => {
      this.desk.current.value?.event.data.value;
      this.desk.current.value?.event.error.value;
      this.desk.list.value.items.value;
      this.desk.list.value.error.value;
      untracked(() => queueMicrotask(() => this.work()));
    });
    return () => {
      listening.abort();
      stopWatching();
      this.waiting = [];
    };
  }

  private take(stroke: Stroke): void {
    // After a key that opens a text field, letters are words, and must not be taken as commands.
    const isText = this.waiting.some((each) => WRITING.includes(each));
    if (!this.desk.current.value || isText || this.waiting.length >= MOST_WAITING) {
      if (stroke === "u" && !isText) this.desk.undoSkip();
      return;
    }
    this.waiting.push(stroke);
    this.work();
  }

  private work(): void {
    for (let stroke = this.waiting[0]; stroke !== undefined; stroke = this.waiting[0]) {
      if (this.mustWait(stroke)) return;
      this.waiting.shift();
      this.apply(stroke);
    }
  }

  private mustWait(stroke: Stroke): boolean {
    const list = this.desk.list.value;
    const event = this.desk.current.value?.event;
    const leadsOn = stroke === "j" || DECIDING.includes(stroke);
    if (leadsOn && list.hasMore.value && !list.error.value && !this.desk.beside(1).length) {
      return true;
    }
    if (!event || stroke === "j" || stroke === "k") return false;
    // Keys meant for a search that can't be read, and for those after it, have nowhere to land.
    if (event.error.value) this.waiting = [];
    return !event.data.value || !!event.error.value;
  }

  private apply(stroke: Stroke): void {
    const { desk } = this;
    const sheet = desk.current.value;
    const picksNegative = this.picksNegative.value;
    const pick = (negative: Negative) => sheet?.mark((marks) => chooseNegative(marks, negative));
    this.picksNegative.value = stroke === "n" && sheet?.state.value === "unreviewed";

    if (typeof stroke === "number") {
      if (stroke > (sheet?.event.data.value?.results.length ?? 0)) return;
      if (picksNegative) pick(stroke);
      else sheet?.mark((marks) => togglePositive(marks, stroke));
    } else if (stroke === "Enter") desk.decide("promoted");
    else if (stroke === "s") desk.decide("skipped");
    else if (stroke === "u") desk.undoSkip();
    else if (stroke === "j") desk.move(1);
    else if (stroke === "k") desk.move(-1);
    else if (stroke === "a") pick("auto");
    else if (stroke === "x") pick("none");
    else if (sheet?.state.value === "unreviewed" && WRITING.includes(stroke)) {
      if (stroke === "e") pick("custom");
      sheet.writing.value = stroke === "e" ? "negativeText" : "positiveText";
    }
  }
}
