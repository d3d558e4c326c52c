// The stages' results side by side, with how far each moved and what each stage took.

import { useComputed } from "@preact/signals";
import { useMemo } from "preact/hooks";
import { type Phrase, t } from "../language";
import { formatMilliseconds, formatScore } from "../language/formats";
import { Choice } from "../widgets/Choice";
import { Folded } from "../widgets/Folded";
import { type Highlighter, highlighter } from "../widgets/highlight";
import { Loaded, Notice } from "../widgets/States";
import { STAGES, type Stage } from "./requests";
import type { Hit, Trial } from "./trial";

const NAMES: Record<Stage, Phrase> = {
  text: "Text",
  semantic: "Semantic",
  fused: "Fused",
  reranked: "Reranked",
};

export function Columns({ trial }: { trial: Trial }) {
  const highlight = useMemo(() => highlighter(trial.controls.q), [trial]);
  return (
    <div class="columns">
      {STAGES.map((stage) => (
        <Column key={stage} {...{ trial, stage, highlight }} />
      ))}
    </div>
  );
}

interface Props {
  trial: Trial;
  stage: Stage;
  highlight: Highlighter;
}

function Column({ trial, stage, highlight }: Props) {
  const outcome = trial.stages.get(stage);
  const ranker = trial.controls.ranker === "plain" ? t("Plain") : t("Blended");
  const method = {
    text: "BM25",
    semantic: trial.layout.vectorField,
    fused: "RRF",
    reranked: ranker,
  };
  return (
    <section aria-labelledby={`stage-${stage}`}>
      <header>
        <h2 id={`stage-${stage}`}>{t(NAMES[stage])}</h2>
        <span class="hint">{method[stage]}</span>
        {outcome?.data.value && (
          <span class="badge">{formatMilliseconds(outcome.data.value.milliseconds)}</span>
        )}
      </header>
      {outcome ? (
        <Loaded from={outcome}>
          {({ hits, warnings }) => (
            <>
              {warnings.map((warning) => (
                <Notice key={warning} tone="warning">
                  <span>
                    <strong>{t("Warning: not reranked.")}</strong> {warning}
                  </span>
                </Notice>
              ))}
              {hits.length === 0 && <p class="hint placeholder">{t("No results")}</p>}
              <ol class="results">
                {hits.map((hit, index) => (
                  <HitCard key={hit.id} rank={index + 1} {...{ trial, stage, highlight, hit }} />
                ))}
              </ol>
            </>
          )}
        </Loaded>
      ) : (
        <p class="hint placeholder">{t("The collection has no field for this search.")}</p>
      )}
    </section>
  );
}

function HitCard({ trial, stage, highlight, hit, rank }: Props & { hit: Hit; rank: number }) {
  const isPositive = trial.positives.value.some(({ id }) => id === hit.id);
  const isNegative = trial.negative.value?.id === hit.id;
  const isPointedAt = useComputed(() => trial.pointedAt.value === hit.id);
  const point = (id?: string) => () => {
    trial.pointedAt.value = id;
  };
  return (
    <li
      class="result"
      data-label={isPositive ? "positive" : isNegative ? "negative" : undefined}
      data-pointed-at={isPointedAt}
      onPointerEnter={point(hit.id)}
      onPointerLeave={point()}
    >
      <div class="body">
        <div class="lead">
          <span class="rank">{rank}</span>
          <Movement {...{ stage, hit, rank }} />
          <span class="hint score">{formatScore(hit.score)}</span>
        </div>
        {hit.title && (
          <h3 class="typed folded" dir="auto">
            {highlight(hit.title)}
          </h3>
        )}
        <Folded text={hit.content} highlight={highlight} />
        <div class="foot">
          <code title={hit.id}>{hit.id}</code>
          <fieldset class="row" aria-label={t("Result {rank}", { rank })}>
            <Choice
              type="checkbox"
              look="positive"
              label={t("Positive")}
              checked={isPositive}
              onChange={() => trial.togglePositive(hit)}
            />
            <Choice
              type="checkbox"
              look="negative"
              label={t("Negative")}
              checked={isNegative}
              onChange={() => trial.toggleNegative(hit)}
            />
          </fieldset>
        </div>
      </div>
    </li>
  );
}

/** Fusion is measured against a result's best place in a search, and reranking against fusion. */
function Movement({ stage, hit, rank }: { stage: Stage; hit: Hit; rank: number }) {
  const from = stage === "fused" ? STAGES.slice(0, 2) : stage === "reranked" ? [STAGES[2]] : [];
  const places = from.flatMap((name) => {
    const place = hit.before[name];
    return place ? { name: t(NAMES[name]), place } : [];
  });
  if (!places.length) return null;
  const gain = Math.min(...places.map(({ place }) => place)) - rank;
  const n = Math.abs(gain);
  const [look, sign, words] =
    gain > 0
      ? ["positive", `▲ ${n}`, t("Up {n}", { n })]
      : gain < 0
        ? ["negative", `▼ ${n}`, t("Down {n}", { n })]
        : ["", "=", t("Same place")];
  return (
    <>
      <span class={`badge ${look}`} role="img" aria-label={words} title={words}>
        {sign}
      </span>
      <span class="hint">{places.map(({ name, place }) => `${name} ${place}`).join(" · ")}</span>
    </>
  );
}
