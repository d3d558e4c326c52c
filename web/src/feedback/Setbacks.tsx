// Why a decision was refused, and what stands in its way.

import { t } from "../language";
import { ObstacleLink } from "../pairs/conflicts";
import { Icon } from "../widgets/Icon";
import { Notice } from "../widgets/States";
import type { Desk } from "./desk";
import { type Setback, type Sheet, WAS_DECIDED_ELSEWHERE } from "./sheet";

const MAY_PASS = ["unreachable", "service_unavailable", "unauthenticated"];

const mayPass = (sheet: Sheet) => MAY_PASS.includes(sheet.setback.value?.refusal.code ?? "");

function explain(sheet: Sheet, { refusal }: Setback): string {
  if (refusal.rank) return `${t("Result {rank}", { rank: refusal.rank })}. ${refusal.message}`;
  if (!WAS_DECIDED_ELSEWHERE.includes(refusal.code)) return refusal.message;
  const state = sheet.event.data.value?.state;
  if (state === "promoted")
    return t("This search was already promoted elsewhere. The marks below are yours.");
  if (state === "skipped") return t("This search was already skipped elsewhere.");
  return t("This search was skipped and brought back elsewhere. Decide again.");
}

export function SetbackNotice({ desk, sheet }: { desk: Desk; sheet: Sheet }) {
  const setback = sheet.setback.value;
  if (!setback) return null;
  return (
    <Notice tone="error">
      <span>
        {desk.current.value !== sheet && (
          <a class="typed folded" dir="auto" href={desk.address(sheet.id)}>
            {sheet.event.data.value?.query.slice(0, 300)}
          </a>
        )}
        <strong>{t("Not saved")}:</strong> {explain(sheet, setback)}{" "}
        <ObstacleLink obstacle={setback.obstacle} />
      </span>
      {mayPass(sheet) && (
        <button type="button" onClick={() => desk.retry([sheet])}>
          {t("Try again")}
        </button>
      )}
      <button type="button" class="quiet" onClick={() => desk.dismiss(sheet)}>
        <Icon name="close" label={t("Dismiss")} />
      </button>
    </Notice>
  );
}

/** The refusals of searches that are not on screen. */
export function Setbacks({ desk }: { desk: Desk }) {
  const passing = desk.refused.value.filter(mayPass);
  return (
    <div class="setbacks">
      {passing.length > 1 && (
        <button type="button" onClick={() => desk.retry(passing)}>
          {t("Send all {n} again", { n: passing.length })}
        </button>
      )}
      {desk.refused.value
        .filter((sheet) => sheet !== desk.current.value)
        .map((sheet) => (
          <SetbackNotice key={sheet.id} desk={desk} sheet={sheet} />
        ))}
    </div>
  );
}
