// A passing line that says how an action went.

import { signal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { Refusal } from "../api/refusal";

const SHOWN_MS = 6000;
const shown = signal<ComponentChildren>();
let timer: number | undefined;

export function toast(content: ComponentChildren): void {
  shown.value = content;
  clearTimeout(timer);
  timer = setTimeout(() => {
    shown.value = undefined;
  }, SHOWN_MS);
}

export const toastFailure = (error: unknown) => toast(Refusal.of(error).message);

export function Toast() {
  return (
    <div class="toast" role="status">
      {shown.value}
    </div>
  );
}
