// Beside the search: the rest of its labels and the pairs that they make, or what was decided.

import { useLayoutEffect, useRef } from "preact/hooks";
import type { ReviewedEvent } from "../api/types";
import { plural, t } from "../language";
import { Choice, Key } from "../widgets/Choice";
import { Folded } from "../widgets/Folded";
import { Decided } from "./Decided";
import type { Desk } from "./desk";
import { chooseNegative, type Label, negative, positives, suggestion } from "./marks";
import type { Sheet } from "./sheet";

export function DecisionPanel({ desk, sheet }: { desk: Desk; sheet: Sheet }) {
  const event = sheet.event.data.value;
  // The second half of a double click would fall on the next search, unseen.
  const decide = (state: "promoted" | "skipped") => (click: MouseEvent) =>
    click.detail < 2 && desk.decide(state);
  if (!event || sheet.event.error.value) return <div class="decision" />;
  if (sheet.state.value !== "unreviewed") return <Decided {...{ desk, sheet, event }} />;
  return (
    <section class="decision" aria-label={t("Decision")}>
      <div class="stack">
        <Written sheet={sheet} field="positiveText" label={t("Write one more positive")} />
        <NegativeChoice sheet={sheet} event={event} />
        <Preview sheet={sheet} event={event} />
      </div>
      <div class="verdict">
        <button type="button" aria-keyshortcuts="s" onClick={decide("skipped")}>
          <span>{t("Skip")}</span>
          <Key name="s" />
        </button>
        <button
          type="button"
          class="primary"
          aria-keyshortcuts="Enter"
          disabled={sheet.lack() !== undefined}
          onClick={decide("promoted")}
        >
          <span>{t("Promote")}</span>
          <Key name="Enter" />
        </button>
      </div>
    </section>
  );
}

function Written(props: { sheet: Sheet; field: "positiveText" | "negativeText"; label: string }) {
  const { sheet, field, label } = props;
  const area = useRef<HTMLTextAreaElement>(null);
  const isPositive = field === "positiveText";
  const isAskedFor = sheet.writing.value === field;
  const { code, rank } = sheet.setback.value?.refusal ?? {};
  useLayoutEffect(() => {
    if (!isAskedFor) return;
    area.current?.focus();
    sheet.writing.value = undefined;
  }, [isAskedFor, sheet]);
  return (
    <div class="field">
      <div class={isPositive ? "caption" : "unseen"}>
        <label for={field}>{label}</label>
        {isPositive && <Key name="w" />}
      </div>
      <textarea
        id={field}
        ref={area}
        dir="auto"
        rows={2}
        placeholder={
          isPositive ? t("A text that answers the query") : t("A text that does not answer it")
        }
        aria-invalid={
          !rank && code === `retrieval_feedback_${isPositive ? "positive" : "label"}_conflict`
        }
        value={sheet.marks.value[field]}
        onInput={({ currentTarget }) =>
          sheet.mark((marks) => ({ ...marks, [field]: currentTarget.value }))
        }
      />
    </div>
  );
}

function NegativeChoice({ sheet, event }: { sheet: Sheet; event: ReviewedEvent }) {
  const marks = sheet.marks.value;
  const rank = suggestion(marks, event.results)?.rank;
  const choices = [
    ["none", "x", t("No negative")],
    ["auto", "a", rank ? t("Suggestion: result {rank}", { rank }) : t("Suggestion: none is left")],
    ["custom", "e", t("Written text")],
  ] as const;
  return (
    <fieldset class="negatives">
      <legend class="caption">
        {t("Negative")}
        {typeof marks.negative === "number" && (
          <span class="badge negative">{t("Result {rank}", { rank: marks.negative })}</span>
        )}
      </legend>
      {choices.map(([mode, shortcut, label]) => (
        <Choice
          key={mode}
          type="radio"
          name="negative"
          look="line"
          {...{ label, shortcut }}
          checked={marks.negative === mode}
          onChange={() => sheet.mark((old) => chooseNegative(old, mode))}
          onClick={({ detail }) => {
            // Arrow keys pass through this choice, and must not be caught in its field.
            if (mode === "custom" && detail) sheet.writing.value = "negativeText";
          }}
        />
      ))}
      {marks.negative === "custom" && (
        <Written sheet={sheet} field="negativeText" label={t("Write the negative")} />
      )}
    </fieldset>
  );
}

function Preview({ sheet, event }: { sheet: Sheet; event: ReviewedEvent }) {
  const hindrance = sheet.lack() ?? sheet.clash();
  const pairs = positives(sheet.marks.value, event.results);
  const shared = negative(sheet.marks.value, event.results);
  return (
    <section class="preview" aria-label={t("Preview")}>
      <h3 class="caption">
        {t("Preview")}
        <span aria-live="polite">
          {plural(hindrance ? 0 : pairs.length, "{n} pair", "{n} pairs")}
        </span>
      </h3>
      {hindrance ? (
        <p class={`hint placeholder ${sheet.lack() ? "" : "negative"}`}>{hindrance}</p>
      ) : (
        <ol>
          {pairs.map((positive) => (
            <li key={positive.rank ?? 0}>
              <Part look="anchor" name={t("Anchor")} text={event.query} />
              <Part look="positive" name={`+ ${origin(positive)}`} text={positive.text} />
              {shared && <Part look="negative" name={`− ${origin(shared)}`} text={shared.text} />}
            </li>
          ))}
        </ol>
      )}
    </section>
  );
}

const origin = ({ rank }: Label) => (rank ? t("Result {rank}", { rank }) : t("Written"));

function Part({ look, name, text }: { look: string; name: string; text: string }) {
  return (
    <div class={`part ${look}`}>
      <span>{name}</span>
      <Folded text={text} />
    </div>
  );
}
