// What an application needs to report to this dataset, and how full it is.

import { useMemo } from "preact/hooks";
import { t } from "../language";
import { formatBytes } from "../language/formats";
import { api, href, lastSegment } from "../shell/router";
import { DialogButton } from "../widgets/Dialog";
import { Icon } from "../widgets/Icon";
import { curl, Snippet } from "../widgets/Snippet";
import type { Desk } from "./desk";
import type { Keyboard } from "./keyboard";

export function DatasetHeader({ desk, keyboard }: { desk: Desk; keyboard: Keyboard }) {
  const { storage, workflow } = desk.settings.data.value ?? {};
  const command = useReportingCall(desk.dataset);
  return (
    <div class="dataset-header">
      <h1>{t("Search feedback")}</h1>
      <p class="fact">
        dataset_id <code>{lastSegment(desk.dataset)}</code>
      </p>
      {storage && workflow && (
        <p class="fact">
          {t("Storage")}
          <meter
            aria-label={t("Storage")}
            high={0.9}
            optimum={0}
            value={Math.max(
              storage.retained_text_bytes / storage.max_retained_text_bytes,
              workflow.retained_events / storage.max_retained_events,
            )}
          />
          <span>
            {t("{bytes} of {mostBytes} · {events} of {mostEvents} searches", {
              bytes: formatBytes(storage.retained_text_bytes),
              mostBytes: formatBytes(storage.max_retained_text_bytes),
              events: workflow.retained_events,
              mostEvents: storage.max_retained_events,
            })}
          </span>
        </p>
      )}
      <Snippet text={command} />
      <div class="row">
        <DialogButton label={t("Report with curl")}>
          {() => <ReportingCall dataset={desk.dataset} />}
        </DialogButton>
        <button
          type="button"
          aria-keyshortcuts="?"
          onClick={() => {
            keyboard.showsKeys.value = true;
          }}
        >
          <Icon name="keys" />
          {t("Shortcuts")}
        </button>
      </div>
    </div>
  );
}

function useReportingCall(dataset: string): string {
  return useMemo(
    () =>
      curl(api(`${dataset}/retrieval-events`), {
        event_id: `search-${Date.now()}`,
        model: "sentence-transformers/all-MiniLM-L6-v2",
        query: t("how long does delivery take?"),
        results: [
          { rank: 1, text: t("Returns are free for 30 days.") },
          { rank: 2, text: t("Orders arrive within three working days.") },
        ],
      }),
    [dataset],
  );
}

export function ReportingCall({ dataset }: { dataset: string }) {
  return (
    <>
      <Snippet text={useReportingCall(dataset)} />
      <p class="hint">
        {t("RANKLOOP_API_KEY holds a key of the scope report or all.")}{" "}
        <a href={href("/keys")}>{t("Create a key")}</a>
      </p>
    </>
  );
}
