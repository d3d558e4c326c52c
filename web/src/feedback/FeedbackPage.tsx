// Search feedback: the list, the search on screen, and the decision on it.

import { useEffect, useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { t } from "../language";
import { href } from "../shell/router";
import { useWorkspace } from "../shell/workspace";
import { useTitle } from "../widgets/Page";
import { Empty, Failed } from "../widgets/States";
import { DatasetHeader, ReportingCall } from "./DatasetHeader";
import { DecisionPanel } from "./DecisionPanel";
import { type Desk, deskOf } from "./desk";
import { KeysDialog } from "./KeysDialog";
import { Keyboard } from "./keyboard";
import { Progress } from "./Progress";
import { SearchList } from "./SearchList";
import { SearchView } from "./SearchView";
import { Setbacks } from "./Setbacks";

const COUNT_EVERY_MS = 4000;

export function FeedbackPage() {
  const { project, dataset } = useWorkspace();
  const desk = deskOf(dataset);
  const keyboard = useMemo(() => new Keyboard(desk), [desk]);
  const page = useRef<HTMLElement>(null);
  useTitle(t("Search feedback"));
  useLayoutEffect(() => desk.open(), [desk]);
  useLayoutEffect(() => (page.current ? keyboard.listen(page.current) : undefined), [keyboard]);
  useEffect(() => {
    const timer = setInterval(() => document.hidden || desk.count(), COUNT_EVERY_MS);
    return () => clearInterval(timer);
  }, [desk]);

  const sheet = desk.current.value;
  const error = desk.list.value.error.value;
  return (
    <main class="feedback" ref={page} tabIndex={-1}>
      <DatasetHeader desk={desk} keyboard={keyboard} />
      {error?.code === "retrieval_feedback_unavailable" ? (
        <Empty title={error.message}>
          <p>{t("Nothing stored is lost.")}</p>
          <a href={href(`${project}/settings`)}>{t("Switch it on in the project's settings")}</a>
        </Empty>
      ) : error?.code === "retrieval_dataset_not_found" ? (
        <div class="page">
          <Failed error={error} retry={() => desk.restart()} />
        </div>
      ) : (
        <div class="desk">
          <SearchList desk={desk} />
          <div class="work">
            <Setbacks desk={desk} />
            {sheet ? (
              <div class="sheet" key={sheet.id}>
                <SearchView desk={desk} sheet={sheet} keyboard={keyboard} />
                <DecisionPanel desk={desk} sheet={sheet} />
              </div>
            ) : (
              <NoSearch desk={desk} />
            )}
            <Progress desk={desk} keyboard={keyboard} />
          </div>
        </div>
      )}
      <KeysDialog isOpen={keyboard.showsKeys} />
    </main>
  );
}

function NoSearch({ desk }: { desk: Desk }) {
  if (desk.list.value.hasMore.value) return <div class="empty" />;
  if (desk.isFiltered.value) {
    return (
      <Empty title={t("No search matches these filters.")}>
        <a href={desk.address(undefined, desk.isHistory.value ? { view: "history" } : {})}>
          {t("Clear the filters")}
        </a>
      </Empty>
    );
  }
  if (desk.isHistory.value) {
    return (
      <Empty title={t("Nothing has been decided yet.")}>
        <p>{t("Each decision is listed here, with the pairs that it made.")}</p>
      </Empty>
    );
  }
  const isFirst = !desk.settings.data.value?.workflow.retained_events;
  return (
    <Empty title={isFirst ? t("Report your first search") : t("All caught up")}>
      <p>{t("The inbox is empty. Searches appear here as your application reports them.")}</p>
      <ReportingCall dataset={desk.dataset} />
    </Empty>
  );
}
