// A list of the API that grows by a page at a time.

import { batch, computed, signal } from "@preact/signals";
import { get, type Query } from "./http";
import { Refusal } from "./refusal";
import type { Page } from "./types";

export class Pager<Item> {
  readonly items = signal<Item[]>([]);
  /** How many matched when the first page was read; undefined until then. */
  readonly total = signal<number>();
  readonly error = signal<Refusal>();
  private readonly cursor = signal<string | null>("");
  readonly hasMore = computed(() => this.cursor.value !== null);
  private reading = false;

  constructor(
    private readonly path: string,
    private readonly filters: Query,
  ) {}

  readonly more = async (): Promise<void> => {
    const cursor = this.cursor.peek();
    if (this.reading || cursor === null) return;
    this.reading = true;
    this.error.value = undefined;
    const page = await get<Page<Item>>(this.path, { ...this.filters, cursor }).catch(Refusal.of);
    this.reading = false;
    batch(() => {
      if (page instanceof Refusal) {
        this.error.value = page;
        return;
      }
      this.items.value = [...this.items.value, ...page.data];
      this.total.value ??= page.total_count;
      this.cursor.value = page.next_cursor;
    });
  };
}
