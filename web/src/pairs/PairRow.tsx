// One pair in the table, which turns into its editor.

import { useSignal } from "@preact/signals";
import { useEffect, useMemo, useRef } from "preact/hooks";
import { send } from "../api/http";
import type { Pair } from "../api/types";
import { t } from "../language";
import { api, href } from "../shell/router";
import { FormButton } from "../widgets/Dialog";
import { Folded } from "../widgets/Folded";
import { highlighter } from "../widgets/highlight";
import { Time } from "../widgets/Table";
import { PairEditor } from "./PairEditor";

export const originNames = (): Record<string, string> => ({
  retrieval_feedback: t("Search feedback"),
  playground: t("Playground"),
  manual: t("Manual"),
});

interface Props {
  dataset: string;
  pair: Pair;
  q?: string;
  /** Without `next`, the pair was deleted. */
  changed: (old: Pair, next?: Pair) => void;
}

export function PairRow({ dataset, pair, q, changed }: Props) {
  const mode = useSignal<"shown" | "editing" | "edited">("shown");
  const editButton = useRef<HTMLButtonElement>(null);
  const highlight = useMemo(() => (q ? highlighter(q) : undefined), [q]);
  const setMode = (next: typeof mode.value) => () => {
    mode.value = next;
  };
  const wasEdited = mode.value === "edited";
  useEffect(() => {
    if (wasEdited) editButton.current?.focus();
  }, [wasEdited]);
  async function remove(): Promise<void> {
    await send("DELETE", api(`${dataset}/training-pairs/${pair.id}`));
    changed(pair);
  }

  if (mode.value === "editing") {
    return (
      <tr class="editing">
        <td colSpan={6}>
          <PairEditor
            dataset={dataset}
            pair={pair}
            cancel={(latest) => {
              if (latest) changed(pair, latest);
              mode.value = "edited";
            }}
            saved={(next) => {
              changed(pair, next);
              mode.value = "edited";
            }}
          />
        </td>
      </tr>
    );
  }
  return (
    <tr>
      <td class="part anchor" data-name={t("Anchor")}>
        <Folded text={pair.anchor} highlight={highlight} />
      </td>
      <td class="part positive" data-name={t("Positive")}>
        <Folded text={pair.positive} highlight={highlight} />
      </td>
      <td class="part negative" data-name={t("Negative")}>
        {pair.negative ? (
          <Folded text={pair.negative} highlight={highlight} />
        ) : (
          <span class="hint">{t("None")}</span>
        )}
      </td>
      <td>
        <div class="tags">
          {pair.tags.map((tag) => (
            <a key={tag} class="tag" dir="auto" href={href(`${dataset}/pairs`, { tag })}>
              {tag}
            </a>
          ))}
        </div>
      </td>
      <td class="origin">
        <span>{originNames()[pair.origin] ?? pair.origin}</span>
        <Time at={pair.created_at} />
        {[...new Set(pair.sources.map((source) => source.event_id))].map((id) => (
          <a key={id} title={id} href={href(`${dataset}/feedback/${id}`, { view: "history" })}>
            {t("Source search")} <span class="unseen">{id}</span>
          </a>
        ))}
      </td>
      <td class="actions">
        <button type="button" ref={editButton} onClick={setMode("editing")}>
          {t("Edit")}
        </button>
        <FormButton
          label={t("Delete")}
          look="quiet"
          title={t("Delete this pair?")}
          submit={t("Delete")}
          danger
          action={remove}
        >
          <p class="typed folded" dir="auto">
            {pair.anchor}
          </p>
          <p class="hint">
            {t("This can't be undone. The review that made it keeps its history.")}
          </p>
        </FormButton>
      </td>
    </tr>
  );
}
