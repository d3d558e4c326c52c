// The browser's half of a session: its secret, kept in this origin's storage and shared by its tabs.

import { signal } from "@preact/signals";
import type { Session } from "./types";

const STORED = "rankloop.session";

const read = (): Session | null => JSON.parse(localStorage.getItem(STORED) ?? "null");

export const session = signal(read());

/** Whether the server ended the last session, rather than the person. */
export const expired = signal(false);

export function keepSession(started: Session): void {
  localStorage.setItem(STORED, JSON.stringify(started));
  expired.value = false;
  session.value = started;
}

export function forgetSession(): void {
  localStorage.removeItem(STORED);
  session.value = null;
}

addEventListener("storage", () => {
  if (read()?.secret !== session.value?.secret) session.value = read();
});
