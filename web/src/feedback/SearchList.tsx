// The inbox or the history, with its counts and filters.

import { useComputed, useSignal } from "@preact/signals";
import { useEffect, useRef } from "preact/hooks";
import type { EventSummary } from "../api/types";
import { formatCount, plural, t } from "../language";
import { fromLocalField, toLocalField } from "../language/formats";
import { rewrite } from "../shell/router";
import { Field, SearchBox } from "../widgets/Form";
import { Icon } from "../widgets/Icon";
import { ListEnd } from "../widgets/States";
import { Time } from "../widgets/Table";
import type { Desk } from "./desk";

export function SearchList({ desk }: { desk: Desk }) {
  const list = desk.list.value;
  const gone = list.items.value.length - desk.rows.value.length;
  const arrivals = desk.isHistory.value ? 0 : desk.arrivals.value;
  return (
    <div class="search-list">
      <Views desk={desk} />
      <Filters desk={desk} />
      {desk.isFiltered.value && list.total.value !== undefined && (
        <p class="hint matches">{plural(list.total.value - gone, "{n} match", "{n} matches")}</p>
      )}
      {arrivals > 0 && (
        <a class="arrivals" href={desk.address()}>
          {plural(arrivals, "Show {n} new search", "Show {n} new searches")}
        </a>
      )}
      <nav class="rows" aria-label={t("Searches")}>
        <ul>
          {desk.rows.value.map((row) => (
            <Row key={row.event_id} desk={desk} row={row} />
          ))}
        </ul>
        <ListEnd pager={list} />
      </nav>
    </div>
  );
}

function Views({ desk }: { desk: Desk }) {
  const { view: _, ...filters } = desk.filters.value;
  const workflow = desk.settings.data.value?.workflow;
  const decided = workflow && workflow.promoted_events + workflow.skipped_events;
  const views = [
    [t("Inbox"), workflow?.waiting_events, filters, !desk.isHistory.value],
    [t("History"), decided, { ...filters, view: "history" }, desk.isHistory.value],
  ] as const;
  return (
    <div class="views">
      {views.map(([name, count, query, isShown]) => (
        <a key={name} href={desk.address(undefined, query)} aria-current={isShown}>
          <span>{name}</span>{" "}
          {count !== undefined && <span class="count">{formatCount(count)}</span>}
        </a>
      ))}
    </div>
  );
}

function Filters({ desk }: { desk: Desk }) {
  const { q = "", model = "", received_after = "", received_before = "" } = desk.filters.value;
  const isOpen = useSignal(Boolean(model || received_after || received_before));
  const set = (name: string, value: string) =>
    rewrite(desk.address(undefined, { ...desk.filters.value, [name]: value }));
  const models = [...new Set(desk.list.value.items.value.map((row) => row.model))];
  const times = [
    ["received_after", t("Received after"), received_after],
    ["received_before", t("Received before"), received_before],
  ] as const;
  return (
    <div class="filters">
      <SearchBox label={t("Search queries")} value={q} apply={(text) => set("q", text)} />
      <button
        type="button"
        title={t("Filters")}
        aria-expanded={isOpen.value}
        onClick={() => {
          isOpen.value = !isOpen.value;
        }}
      >
        <Icon name="filter" label={t("Filters")} />
      </button>
      {isOpen.value && (
        <div class="stack">
          <Field
            label={t("Model")}
            list="listed-models"
            shown={model}
            onChange={(event) => set("model", event.currentTarget.value.trim())}
          />
          <datalist id="listed-models">
            {models.map((name) => (
              <option key={name} value={name} />
            ))}
          </datalist>
          {times.map(([name, label, time]) => (
            <Field
              key={name}
              label={label}
              type="datetime-local"
              max="9999-12-30T00:00"
              shown={toLocalField(time)}
              onChange={(event) => set(name, fromLocalField(event.currentTarget.value))}
            />
          ))}
        </div>
      )}
    </div>
  );
}

export function StateBadge({ state }: { state: string | undefined }) {
  if (state === "promoted") return <span class="badge positive">{t("Promoted")}</span>;
  return state === "skipped" ? <span class="badge">{t("Skipped")}</span> : null;
}

function Row({ desk, row }: { desk: Desk; row: EventSummary }) {
  const link = useRef<HTMLAnchorElement>(null);
  const id = row.event_id;
  // Computed, so that a step draws two rows again and not the whole list.
  const isCurrent = useComputed(() => desk.currentId.value === id).value;
  const state = useComputed(() => desk.stateOf(row)).value;
  const isRefused = useComputed(() => desk.refused.value.some((sheet) => sheet.id === id)).value;
  useEffect(() => {
    // On a narrow screen the list is below the search, which must stay in sight.
    const isBeside = matchMedia("(width > 56rem)").matches;
    if (isCurrent && isBeside) link.current?.scrollIntoView({ block: "nearest" });
  }, [isCurrent]);
  return (
    <li>
      <a ref={link} href={desk.address(id)} aria-current={isCurrent}>
        <span class="typed folded" dir="auto">
          {row.query.slice(0, 300)}
        </span>
        <span class="facts">
          {isRefused && <span class="badge negative">{t("Not saved")}</span>}
          <StateBadge state={state} />
          <Time at={row.received_at} />
          {state === "unreviewed" && (
            <span>{plural(row.result_count, "{n} result", "{n} results")}</span>
          )}
        </span>
      </a>
    </li>
  );
}
