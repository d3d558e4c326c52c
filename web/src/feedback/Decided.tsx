// What was decided on a search, with links to the pairs that still exist.

import { send } from "../api/http";
import { type Promoted, promoted, type ReviewedEvent } from "../api/types";
import { plural, t } from "../language";
import { api, href, rewrite } from "../shell/router";
import { Key } from "../widgets/Choice";
import { FormButton } from "../widgets/Dialog";
import { Time } from "../widgets/Table";
import type { Desk } from "./desk";
import type { Sheet } from "./sheet";

export function Decided(props: { desk: Desk; sheet: Sheet; event: ReviewedEvent }) {
  const { desk, sheet, event } = props;
  const isSkipped = sheet.state.value === "skipped";
  async function erase(): Promise<void> {
    await send("DELETE", api(`${desk.dataset}/retrieval-events/${sheet.id}`));
    desk.dismiss(sheet);
    sheet.event.set(undefined);
    rewrite(desk.address());
    desk.restart();
  }
  return (
    <section class="decision" aria-label={t("Decision")}>
      <div class="stack">
        <div>
          <h3>{isSkipped ? t("Skipped") : t("Promoted")}</h3>
          <p class="hint">
            <Time at={event.decision?.decided_at} />
          </p>
        </div>
        {isSkipped ? (
          <p>{t("No pair was made.")}</p>
        ) : (
          <Pairs dataset={desk.dataset} decision={promoted(event)} />
        )}
      </div>
      <div class="verdict">
        <FormButton
          label={t("Erase")}
          title={t("Erase this search?")}
          submit={t("Erase")}
          danger
          action={erase}
        >
          <p>{t("Its text is removed for good. Pairs that were made from it stay.")}</p>
        </FormButton>
        {isSkipped && (
          <button type="button" class="primary" onClick={() => desk.undoSkip(sheet)}>
            <span>{t("Undo skip")}</span>
            <Key name="u" />
          </button>
        )}
      </div>
    </section>
  );
}

function Pairs({ dataset, decision }: { dataset: string; decision: Promoted | undefined }) {
  if (!decision) return null;
  const { positive_ranks: ranks, hard_negative_rank: rank, example_ids: ids } = decision;
  const withoutRank = decision.has_negative ? t("Written text") : t("No negative");
  return (
    <dl>
      <dt>{t("Results kept")}</dt>
      <dd>{ranks.join(", ") || t("None")}</dd>
      <dt>{t("Negative")}</dt>
      <dd>{rank ? t("Result {rank}", { rank }) : withoutRank}</dd>
      <dt>{plural(ids.length, "{n} pair", "{n} pairs")}</dt>
      {ids.map((id) => (
        <dd key={id}>
          {decision.available_example_ids.includes(id) ? (
            <a href={href(`${dataset}/pairs/${id}`)}>{t("Pair {id}", { id: `${id}` })}</a>
          ) : (
            <span class="hint">{t("Pair {id}, deleted since", { id: `${id}` })}</span>
          )}
        </dd>
      ))}
    </dl>
  );
}
