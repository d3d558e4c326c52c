// The buttons that turn a trial into pairs, a search to review, or code.

import { useSignal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { Refusal } from "../api/refusal";
import { plural, t } from "../language";
import { type Obstacle, PairRefusal, pairInTheWay } from "../pairs/conflicts";
import { href } from "../shell/router";
import { useWorkspace } from "../shell/workspace";
import { useAction } from "../widgets/Form";
import { Icon } from "../widgets/Icon";
import { copy, curl, Snippet } from "../widgets/Snippet";
import { Notice } from "../widgets/States";
import { newEventId, pairOf, python, report, savePair } from "./handover";
import type { Trial } from "./trial";

export function TrialActions({ trial }: { trial: Trial }) {
  const { project, dataset } = useWorkspace();
  const { busy, error, run } = useAction();
  const done = useSignal<ComponentChildren>();
  const obstacle = useSignal<Obstacle>();
  const code = useSignal("");
  // One id for the trial, so that sending it twice reports it once.
  const eventId = useMemo(newEventId, []);
  const marked = trial.positives.value;

  const attempt = (action: () => Promise<ComponentChildren>) => () =>
    run(async () => {
      done.value = obstacle.value = undefined;
      done.value = await action();
    });

  const save = attempt(async () => {
    for (const hit of marked) {
      const pair = pairOf(trial, hit);
      await savePair(dataset, pair).catch(async (cause) => {
        obstacle.value = await pairInTheWay(dataset, Refusal.of(cause), pair);
        throw cause;
      });
    }
    trial.positives.value = [];
    trial.negative.value = undefined;
    return (
      <span>
        {plural(marked.length, "Saved {n} pair.", "Saved {n} pairs.")}{" "}
        <a href={href(`${dataset}/pairs`, { origin: "playground" })}>{t("Open")}</a>
      </span>
    );
  });

  const sendToReview = attempt(async () => {
    await report(project, dataset, trial, eventId);
    return (
      <span>
        {t("The search is in the inbox.")}{" "}
        <a href={href(`${dataset}/feedback/${eventId}`)}>{t("Open")}</a>
      </span>
    );
  });

  const show = (write?: typeof curl) => () => {
    code.value = write?.(trial.path, trial.requests.reranked ?? {}) ?? "";
    if (code.value) copy(code.value);
  };

  return (
    <>
      <div class="trial-actions stack tight">
        <div class="row" aria-busy={busy.value}>
          <button type="button" class="primary" disabled={!marked.length} onClick={save}>
            {t("Save as pair")}
          </button>
          <p class="hint">
            {marked.length
              ? plural(marked.length, "{n} pair", "{n} pairs")
              : t("Mark a result in any column.")}
          </p>
          <button type="button" disabled={!trial.shown().length} onClick={sendToReview}>
            {t("Send to review")}
          </button>
          <button type="button" onClick={show(curl)}>
            {t("Copy as curl")}
          </button>
          <button type="button" onClick={show(python)}>
            {t("Copy as Python")}
          </button>
        </div>
        {done.value && <Notice tone="done">{done.value}</Notice>}
        {error.value && <PairRefusal error={error.value} obstacle={obstacle.value} />}
      </div>
      {code.value && (
        <div class="copied">
          <Snippet text={code.value} />
          <button type="button" class="quiet" onClick={show()}>
            <Icon name="close" label={t("Close")} />
          </button>
        </div>
      )}
    </>
  );
}
