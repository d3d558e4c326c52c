// The list of the review's keys.

import type { Signal } from "@preact/signals";
import { type Phrase, t } from "../language";
import { Dialog } from "../widgets/Dialog";

const KEYS: [keys: string, does: Phrase][] = [
  ["1 … 9 0", "Mark or unmark results 1 to 10 as positive"],
  ["Shift 1 … 0", "The same for results 11 to 20"],
  ["n 1 … 0", "Pick that result as the negative"],
  ["a", "Take the suggested negative"],
  ["x", "No negative"],
  ["w", "Write one more positive"],
  ["e", "Write the negative"],
  ["Enter", "Promote"],
  ["Ctrl Enter", "Promote while writing"],
  ["s", "Skip"],
  ["u", "Undo skip"],
  ["j k", "Next and previous search"],
  ["/", "Search queries"],
  ["Esc", "Leave a text field"],
  ["?", "Show this list"],
];

export function KeysDialog({ isOpen }: { isOpen: Signal<boolean> }) {
  const close = () => {
    isOpen.value = false;
  };
  if (!isOpen.value) return null;
  return (
    <Dialog title={t("Keyboard shortcuts")} close={close}>
      <dl class="keys">
        {KEYS.map(([keys, does]) => (
          <div key={keys}>
            <dt>
              {keys.split(" ").map((key) => (key === "…" ? key : <kbd key={key}>{key}</kbd>))}
            </dt>
            <dd>{t(does)}</dd>
          </div>
        ))}
      </dl>
    </Dialog>
  );
}
