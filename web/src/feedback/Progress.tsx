import { promoted } from "../api/types";
// The line under the search: how the last decision went, and the ways to move on.

import { plural, t } from "../language";
import { Key } from "../widgets/Choice";
import type { Desk } from "./desk";
import type { Keyboard } from "./keyboard";

export function Progress({ desk, keyboard }: { desk: Desk; keyboard: Keyboard }) {
  const last = desk.lastDecided.value;
  const steps = [
    [-1, "k", t("Previous")],
    [1, "j", t("Next")],
  ] as const;
  return (
    <div class="progress">
      <div class="row" role="status">
        {keyboard.picksNegative.value ? (
          <strong>{t("Now press the negative's number.")}</strong>
        ) : last?.state.value === "skipped" ? (
          <>
            {t("Skipped.")}
            <button type="button" class="quiet" onClick={() => desk.undoSkip(last)}>
              <span>{t("Undo")}</span>
              <Key name="u" />
            </button>
          </>
        ) : last?.becoming.value ? (
          t("Saving…")
        ) : last ? (
          <a href={desk.address(last.id)}>
            {plural(
              promoted(last.event.data.value)?.example_ids.length ?? 0,
              "Saved {n} pair.",
              "Saved {n} pairs.",
            )}
          </a>
        ) : (
          desk.current.value?.state.value === "unreviewed" && (
            <span class="legend">
              <span>
                <kbd>1</kbd>…<kbd>9</kbd> {t("mark a positive")}
              </span>
              <span>
                <kbd>n</kbd>
                <kbd>1</kbd> {t("pick the negative")}
              </span>
              <span>
                <kbd>?</kbd> {t("all keys")}
              </span>
            </span>
          )
        )}
      </div>
      <div class="row">
        {steps.map(([direction, key, name]) => (
          <button
            key={key}
            type="button"
            class="quiet"
            aria-keyshortcuts={key}
            disabled={!desk.beside(direction).length}
            onClick={() => desk.move(direction)}
          >
            <span>{name}</span>
            <Key name={key} />
          </button>
        ))}
      </div>
    </div>
  );
}
