// The review of one dataset: its list, the search on screen, and the decisions on their way.
//
// A decision shows the next search at once and is sent behind it. A desk outlives its page, so
// marks survive a look at the pair in the way, and signing in again.

import { batch, computed, effect, signal, untracked } from "@preact/signals";
import { get } from "../api/http";
import { Pager } from "../api/pager";
import { Resource } from "../api/resource";
import type { EventSummary, Settings } from "../api/types";
import { t } from "../language";
import { api, href, type Route, rewrite, route } from "../shell/router";
import { toast } from "../widgets/Toast";
import { Sheet, type State } from "./sheet";

const READ_AHEAD = 5;
const ROWS_AHEAD = 20;
const SHEETS_KEPT = 200;
const SKIPS_KEPT = 100;
// A refused search comes back on screen only if nothing was touched since the decision: not so
// soon that a quick hand's next key would land on it, nor so late that the next is being read.
const RETURN_MS = { from: 250, until: 2000 };
const COUNTERS = {
  unreviewed: "waiting_events",
  promoted: "promoted_events",
  skipped: "skipped_events",
} as const;

export class Desk {
  readonly settings: Resource<Settings>;
  readonly list;
  readonly filters = signal<Record<string, string>>({});
  readonly isHistory = computed(() => this.filters.value.view === "history");
  readonly isFiltered = computed(() => Object.keys(this.filters.value).some((n) => n !== "view"));
  /** Searches whose state has changed since the list was read. */
  private readonly moved = signal(new Map<string, State>());
  readonly rows = computed(() => this.list.value.items.value.filter(this.belongs));
  readonly currentId = computed(() => {
    const [named, rows] = [route.value, this.rows.value];
    if (named.item) return named.item;
    const opened = rows.find((row) => row.event_id === this.openedOn.get(named));
    return (opened ?? rows[0])?.event_id;
  });
  /** Where the address names no search, the first one stays on screen if others come before it. */
  private readonly openedOn = new WeakMap<Route, string>();
  readonly current = computed(() => {
    const id = this.currentId.value;
    return id === undefined ? undefined : this.sheet(id);
  });
  readonly refused = signal<Sheet[]>([]);
  readonly skips = signal<Sheet[]>([]);
  readonly lastDecided = signal<Sheet>();
  readonly unsent = signal(0);
  private readonly retainedAtStart = signal<number>();
  readonly arrivals = computed(() => {
    const retained = this.settings.data.value?.workflow.retained_events ?? 0;
    return Math.max(0, retained - (this.retainedAtStart.value ?? retained));
  });
  /** Counts the person's keys and clicks. */
  touches = 0;
  private isOpen = false;
  private readonly sheets = new Map<string, Sheet>();
  private readonly lastSent = new Map<string, Promise<unknown>>();

  constructor(readonly dataset: string) {
    this.settings = new Resource(() => get(api(`${dataset}/retrieval-settings`)));
    this.list = signal(this.newList());
  }

  /** Follows the address and reads ahead, until the function that it gives is called. */
  open(): () => void {
    let visit: number | undefined;
    this.isOpen = true;
    const stopFollowing = effect(() => {
      const named = route.value;
      if (named.dataset !== this.dataset || named.page !== "feedback") return;
      untracked(() => {
        const isNew = visit === undefined || (named.visit !== visit && !named.item);
        visit = named.visit;
        if (isNew || href("", named.query) !== href("", this.filters.value)) {
          this.restart(named.query);
        }
      });
    });
    const stopReading = effect(() => {
      if (route.value.dataset !== this.dataset || route.value.page !== "feedback") return;
      const [current, list, ahead] = [this.current.value, this.list.value, this.beside(1)];
      untracked(() => {
        if (current) this.openedOn.set(route.value, current.id);
        current?.prepare();
        const near = [...ahead.slice(0, READ_AHEAD), ...this.beside(-1).slice(0, 1)];
        for (const row of near) this.sheet(row.event_id).prepare();
        if (ahead.length < ROWS_AHEAD && !list.error.value) list.more();
      });
    });
    return () => {
      this.isOpen = false;
      stopFollowing();
      stopReading();
    };
  }

  readonly restart = (filters = this.filters.value): void => {
    for (const sheet of this.sheets.values()) sheet.goStale();
    batch(() => {
      this.filters.value = filters;
      this.list.value = this.newList();
      const unsettled = [...this.moved.value].filter(([id]) => this.sheets.get(id)?.becoming.value);
      this.moved.value = new Map(unsettled);
      this.retainedAtStart.value = undefined;
    });
    this.count();
  };

  /** Reads the counters, and with them learns of searches that have arrived. */
  readonly count = async (): Promise<void> => {
    if (this.unsent.value) return;
    await this.settings.load();
    const workflow = this.settings.data.value?.workflow;
    if (!workflow || this.unsent.value || this.settings.error.value || !this.isOpen) return;
    this.retainedAtStart.value ??= workflow.retained_events;
    const isWhole = !this.isHistory.value && !this.isFiltered.value;
    const isDrained = !this.list.value.hasMore.value && !this.current.value;
    if (isWhole && isDrained && workflow.waiting_events) this.restart();
  };

  address(id?: string, filters = this.filters.value): string {
    return href(`${this.dataset}/feedback${id ? `/${id}` : ""}`, filters);
  }

  /** The listed searches after (1) or before (-1) the one on screen, nearest first. */
  beside(direction: 1 | -1): EventSummary[] {
    const all = this.list.value.items.value;
    const at = all.findIndex((row) => row.event_id === this.currentId.value);
    const side = direction === 1 ? all.slice(at + 1) : all.slice(0, Math.max(at, 0)).reverse();
    return side.filter(this.belongs);
  }

  stateOf(row: EventSummary): string {
    return this.moved.value.get(row.event_id) ?? row.state;
  }

  /** Whether forgetting it would lose something that the person did. */
  get holdsWork(): boolean {
    return [...this.sheets.values()].some((sheet) => sheet.holdsWork);
  }

  /** Whether the server lacks a decision that could still be saved. */
  get holdsDecisions(): boolean {
    const isOpen = (sheet: Sheet) => sheet.state.value === "unreviewed";
    return this.unsent.value > 0 || this.refused.value.some(isOpen);
  }

  move(direction: 1 | -1): void {
    const [row] = this.beside(direction);
    if (row) rewrite(this.address(row.event_id));
  }

  /** Promotes or skips the search on screen, and shows the next. */
  decide(state: "promoted" | "skipped"): void {
    const sheet = this.current.value;
    if (sheet?.state.value !== "unreviewed") return;
    const lack = state === "promoted" && sheet.lack();
    if (lack) {
      toast(lack);
      return;
    }
    batch(() => {
      const [next] = [...this.beside(1), ...this.beside(-1)];
      if (state === "skipped") this.skips.value = [...this.skips.value, sheet].slice(-SKIPS_KEPT);
      this.lastDecided.value = sheet;
      this.send(sheet, state);
      if (!this.isHistory.value) rewrite(this.address(next?.event_id));
    });
  }

  /** Takes back the skip of a search: by default the one on screen, or else the last skipped. */
  undoSkip(sheet = [this.current.value, ...this.skips.value.toReversed()].find(isSkipped)): void {
    if (!sheet) return;
    batch(() => {
      this.lastDecided.value = undefined;
      this.send(sheet, "unreviewed");
      rewrite(this.address(sheet.id));
    });
  }

  /** Sends refused decisions again. That of the search on screen goes last, and shows the next. */
  retry(sheets: Sheet[]): void {
    const shown = this.current.value;
    for (const sheet of sheets.toSorted((a, b) => Number(a === shown) - Number(b === shown))) {
      const wanted = sheet.setback.value?.wanted;
      const isAwaited = sheet === shown && sheet.state.value === "unreviewed";
      if (wanted && wanted !== "unreviewed" && isAwaited) this.decide(wanted);
      else if (wanted) this.send(sheet, wanted);
    }
  }

  dismiss(sheet: Sheet): void {
    sheet.setback.value = undefined;
    this.refused.value = this.refused.value.filter((each) => each !== sheet);
  }

  /** Shows the new state at once, and takes it back if the server refuses. */
  private async send(sheet: Sheet, state: State): Promise<void> {
    const [marks, touches, sentAt] = [sheet.marks.value, this.touches, performance.now()];
    this.dismiss(sheet);
    this.note(sheet, sheet.state.value ?? state, state);
    sheet.becoming.value = state;
    this.unsent.value++;

    // Decisions on one query can conflict, so they go in the order in which they were made.
    const query = sheet.event.data.value?.query ?? "";
    const sending = Promise.resolve(this.lastSent.get(query)).then(() => sheet.save(state, marks));
    this.lastSent.set(query, sending);
    sheet.lastChange = sending;
    const isSaved = await sending;
    if (this.lastSent.get(query) === sending) this.lastSent.delete(query);

    batch(() => {
      this.unsent.value--;
      if (sheet.lastChange !== sending) return;
      sheet.becoming.value = undefined;
      this.note(sheet, state, sheet.state.value ?? state);
      if (!isSaved) this.refuse(sheet, touches, performance.now() - sentAt);
    });
    this.count();
  }

  private refuse(sheet: Sheet, touches: number, elapsed: number): void {
    this.refused.value = [...new Set([...this.refused.value, sheet])];
    if (this.lastDecided.value === sheet) this.lastDecided.value = undefined;
    if (!this.isOpen) toast(t("A decision was not saved. Search feedback says why."));
    if (elapsed > RETURN_MS.until) return;
    setTimeout(() => {
      const { dataset, page } = route.value;
      const isHere = dataset === this.dataset && page === "feedback";
      if (isHere && touches === this.touches) rewrite(this.address(sheet.id));
    }, RETURN_MS.from - elapsed);
  }

  /** Moves a search between the lists and their counts. */
  private note(sheet: Sheet, from: State, to: State): void {
    this.moved.value = new Map(this.moved.value).set(sheet.id, to);
    const settings = this.settings.data.value;
    if (!settings || from === to) return;
    const workflow = { ...settings.workflow };
    workflow[COUNTERS[from]] = Math.max(0, workflow[COUNTERS[from]] - 1);
    workflow[COUNTERS[to]]++;
    this.settings.set({ ...settings, workflow });
  }

  private readonly belongs = (row: EventSummary): boolean =>
    (this.stateOf(row) !== "unreviewed") === this.isHistory.value;

  private newList(): Pager<EventSummary> {
    return new Pager(api(`${this.dataset}/retrieval-events`), this.filters.value);
  }

  private sheet(id: string): Sheet {
    const sheet = this.sheets.get(id) ?? new Sheet(this.dataset, id);
    // A map keeps its order, so the sheet that has been unused for longest comes first.
    this.sheets.delete(id);
    this.sheets.set(id, sheet);
    for (const old of this.sheets.values()) {
      if (this.sheets.size <= SHEETS_KEPT || old === sheet) break;
      if (!old.holdsWork && !this.skips.peek().includes(old)) this.sheets.delete(old.id);
    }
    return sheet;
  }
}

const isSkipped = (sheet: Sheet | undefined) => sheet?.state.value === "skipped";

const desks = new Map<string, Desk>();

export function deskOf(dataset: string): Desk {
  const desk = desks.get(dataset) ?? new Desk(dataset);
  for (const old of desks.values()) if (old !== desk && !old.holdsWork) desks.delete(old.dataset);
  desks.set(dataset, desk);
  return desk;
}

addEventListener("beforeunload", (event) => {
  if ([...desks.values()].some((desk) => desk.holdsDecisions)) event.preventDefault();
});
