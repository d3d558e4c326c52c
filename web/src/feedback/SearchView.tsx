// The search on screen: its query, and each result with its marks.

import { useEffect, useMemo, useRef } from "preact/hooks";
import type { Result, ReviewedEvent } from "../api/types";
import { t } from "../language";
import { formatMoment, formatScore } from "../language/formats";
import { Choice } from "../widgets/Choice";
import { Folded } from "../widgets/Folded";
import { type Highlighter, highlighter } from "../widgets/highlight";
import { Icon } from "../widgets/Icon";
import { Loaded } from "../widgets/States";
import { Time } from "../widgets/Table";
import type { Desk } from "./desk";
import { type Keyboard, keyOfRank } from "./keyboard";
import { chooseNegative, decidedMarks, negative, suggestion, togglePositive } from "./marks";
import { StateBadge } from "./SearchList";
import { SetbackNotice } from "./Setbacks";
import type { Sheet } from "./sheet";

export function SearchView(props: { desk: Desk; sheet: Sheet; keyboard: Keyboard }) {
  const { desk, sheet, keyboard } = props;
  const event = sheet.event.data.value;
  // The list has the query, so the search is on screen even before its results are.
  const known = event ?? desk.rows.value.find((row) => row.event_id === sheet.id);
  const query = known?.query ?? "";
  const highlight = useMemo(() => highlighter(query), [query]);
  const { model_revision, search_target, occurred_at } = event?.metadata ?? {};
  const [searched, received] = [occurred_at, known?.received_at].map(
    (at) => at && formatMoment(at),
  );
  const top = useRef<HTMLElement>(null);
  // On a narrow screen the whole page scrolls, and the last search may have left it far down.
  useEffect(() => {
    if (scrollY > 0) top.current?.closest(".work")?.scrollIntoView();
  }, []);
  return (
    <section
      ref={top}
      class="search"
      aria-label={t("Search under review")}
      data-picking={keyboard.picksNegative}
    >
      {known && (
        <header>
          <h2 class="typed" dir="auto" tabIndex={query.length > 200 ? 0 : undefined}>
            {query}
          </h2>
          <p class="facts">
            <StateBadge state={sheet.state.value} />
            <Time at={known.received_at} />
            <span>
              {known.model}
              {model_revision && ` · ${t("revision {n}", { n: model_revision })}`}
            </span>
            {search_target && <span>{search_target}</span>}
            {searched !== received && searched && (
              <span>{t("searched {time}", { time: searched })}</span>
            )}
            <code>{sheet.id}</code>
          </p>
          <SetbackNotice desk={desk} sheet={sheet} />
        </header>
      )}
      <Loaded from={sheet.event}>
        {(event) => (
          <ol class="results" tabIndex={event.state === "unreviewed" ? undefined : 0}>
            {event.results.map((result) => (
              <ResultCard key={result.rank} {...{ sheet, event, result, highlight }} />
            ))}
          </ol>
        )}
      </Loaded>
    </section>
  );
}

interface CardProps {
  sheet: Sheet;
  event: ReviewedEvent;
  result: Result;
  highlight: Highlighter;
}

function ResultCard({ sheet, event, result, highlight }: CardProps) {
  const { rank, text } = result;
  const { title, score, external_id, source_uri } = result.metadata ?? {};
  // A text often has its title as its first line, which is shown once.
  const belowTitle = title && text.startsWith(`${title}\n`) ? text.slice(title.length + 1) : text;
  const card = useRef<HTMLLIElement>(null);
  const setback = sheet.setback.value;
  const isOpen = sheet.state.value === "unreviewed";
  const showsOwn = isOpen || setback || sheet.becoming.value === "promoted";
  const marks = showsOwn ? sheet.marks.value : decidedMarks(event);
  const isPositive = marks.kept.includes(rank);
  const isNegative = negative(marks, event.results)?.rank === rank;
  const isSuggested = isOpen && !sheet.lack() && suggestion(marks, event.results) === result;
  const isAtFault = setback?.refusal.rank === rank;
  const label = isPositive ? "positive" : isNegative ? "negative" : undefined;
  const isPicked = isOpen && (isPositive || marks.negative === rank);
  useEffect(() => {
    if (isPicked || isAtFault) card.current?.scrollIntoView({ block: "nearest" });
  }, [isPicked, isAtFault]);

  return (
    <li ref={card} class="result" data-label={label} data-at-fault={isAtFault}>
      <span class="rank" title={isOpen ? t("Key: {key}", { key: keyOfRank(rank) }) : undefined}>
        {rank}
      </span>
      <div class="body">
        {title && (
          <h3 class="typed" dir="auto">
            {highlight(title)}
          </h3>
        )}
        <Folded text={belowTitle} highlight={highlight} />
        {isAtFault && (
          <p class="cause">
            {setback.refusal.code === "retrieval_feedback_label_conflict"
              ? t("This text is a positive for this query, so it can't be the negative.")
              : t("This text is a negative for this query, so it can't be a positive.")}
          </p>
        )}
        <div class="foot">
          <p class="facts">
            {score !== undefined && (
              <span title={`${score}`}>{t("score {score}", { score: formatScore(score) })}</span>
            )}
            {external_id && <code dir="auto">{external_id}</code>}
            {source_uri && (
              <a href={source_uri} title={source_uri} target="_blank" rel="noopener noreferrer">
                {source_uri.replace(/^https:\/\//i, "")}
                <Icon name="outside" />
              </a>
            )}
            {isSuggested && <span class="badge suggested">{t("Suggested negative")}</span>}
          </p>
          {isOpen || setback ? (
            <fieldset class="row" aria-label={t("Result {rank}", { rank })} disabled={!isOpen}>
              <Choice
                type="checkbox"
                look="positive"
                label={t("Positive")}
                aria-keyshortcuts={keyOfRank(rank)}
                aria-invalid={isAtFault && isPositive}
                checked={isPositive}
                onChange={() => sheet.mark((old) => togglePositive(old, rank))}
              />
              <Choice
                type="radio"
                name="negative"
                look="negative"
                label={t("Negative")}
                checked={marks.negative === rank}
                onChange={() => sheet.mark((old) => chooseNegative(old, rank))}
              />
            </fieldset>
          ) : (
            label && (
              <span class={`badge ${label}`}>{isPositive ? t("Positive") : t("Negative")}</span>
            )
          )}
        </div>
      </div>
    </li>
  );
}
