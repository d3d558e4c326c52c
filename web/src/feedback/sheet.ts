// One search under review: what the server has of it, its marks, and why it was last refused.

import { computed, signal } from "@preact/signals";
import { call, get } from "../api/http";
import { Refusal } from "../api/refusal";
import { Resource } from "../api/resource";
import type { Promotion, ReviewedEvent } from "../api/types";
import { t } from "../language";
import { type Obstacle, pairInTheWay } from "../pairs/conflicts";
import { api } from "../shell/router";
import { type Marks, negative, positives, promotionRequest, UNMARKED } from "./marks";

export type State = "unreviewed" | "skipped" | "promoted";

export interface Setback {
  wanted: State;
  refusal: Refusal;
  obstacle?: Obstacle;
}

export const WAS_DECIDED_ELSEWHERE = ["revision_conflict", "retrieval_event_not_promotable"];

export class Sheet {
  readonly event: Resource<ReviewedEvent>;
  readonly marks = signal(UNMARKED);
  readonly setback = signal<Setback>();
  /** The state that a request under way will give it. */
  readonly becoming = signal<State>();
  readonly state = computed(
    () => this.becoming.value ?? (this.event.data.value?.state as State | undefined),
  );
  /** Asks for the caret to go to a field. */
  readonly writing = signal<"positiveText" | "negativeText">();
  /** Of several changes on their way, the one that settles its state. */
  lastChange?: Promise<boolean>;
  private readonly path: string;
  private isFresh = false;

  constructor(
    private readonly dataset: string,
    readonly id: string,
  ) {
    this.path = api(`${dataset}/retrieval-events/${id}`);
    this.event = new Resource(() => get(this.path));
  }

  /** Whether forgetting it would lose something that the person did. */
  get holdsWork(): boolean {
    return this.marks.peek() !== UNMARKED || !!this.setback.peek() || !!this.becoming.peek();
  }

  /** Reads it, unless that has been done since it last went stale. */
  prepare(): void {
    if (!this.isFresh || this.event.error.peek()) this.event.load();
    this.isFresh = true;
  }

  goStale(): void {
    this.isFresh = false;
  }

  mark(change: (marks: Marks) => Marks): void {
    if (this.state.value === "unreviewed") this.marks.value = change(this.marks.value);
  }

  /** What the marks lack for a promotion, if anything. */
  lack(): string | undefined {
    const [marks, results] = [this.marks.value, this.event.data.value?.results ?? []];
    if (!positives(marks, results).length) return t("Mark at least one result, or write one.");
    if (marks.negative === "custom" && !negative(marks, results)) {
      return t("Write the negative, or choose another.");
    }
    return undefined;
  }

  /** Why the server is sure to refuse the marks, whatever pairs it has. */
  clash(): string | undefined {
    const [marks, event] = [this.marks.value, this.event.data.value];
    const text = event && negative(marks, event.results)?.text;
    if (!text) return undefined;
    if (positives(marks, event.results).some((positive) => positive.text === text)) {
      return t("The negative has the same text as a positive. Choose another.");
    }
    return text === event.query
      ? t("The negative is the query itself. Choose another.")
      : undefined;
  }

  /** Sends a decision. After a refusal the marks stay, and `setback` says why. */
  async save(state: State, marks: Marks): Promise<boolean> {
    const event = this.event.data.peek();
    if (!event) return false;
    const expected_revision = event.revision;
    this.setback.value = undefined;
    try {
      if (state === "promoted") {
        const request = { expected_revision, ...promotionRequest(marks) };
        const made = await call<Promotion>("POST", `${this.path}/promote`, request);
        const decision = { ...made, available_example_ids: made.example_ids };
        this.event.set({ ...event, state, revision: made.revision, decision });
        this.marks.value = UNMARKED;
        this.goStale();
      } else {
        this.event.set(await call("PATCH", this.path, { expected_revision, state }));
      }
      return true;
    } catch (error) {
      const refusal = Refusal.of(error);
      if (WAS_DECIDED_ELSEWHERE.includes(refusal.code)) await this.event.load();
      const obstacle = await pairInTheWay(this.dataset, refusal, {
        anchor: event.query,
        positive:
          event.results.find(({ rank }) => rank === refusal.rank)?.text ?? marks.positiveText,
        negative: negative(marks, event.results)?.text,
      });
      this.setback.value = { wanted: state, refusal, obstacle };
      return false;
    }
  }
}
