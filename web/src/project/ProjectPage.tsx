// A project's settings: its switches, ranking units, datasets and models, and its deletion.

import { useSignal } from "@preact/signals";
import { call, get, send } from "../api/http";
import { useResource } from "../api/resource";
import type { ProjectResponse, RankingSettings } from "../api/types";
import { t } from "../language";
import { api, go, href, lastSegment } from "../shell/router";
import { useWorkspace } from "../shell/workspace";
import { Field, useAction } from "../widgets/Form";
import { Page, Section } from "../widgets/Page";
import { Failed, Loaded, Notice } from "../widgets/States";
import { Datasets } from "./Datasets";
import { DeleteByName } from "./DeleteByName";
import { Models } from "./Models";
import { Units } from "./Units";

export function ProjectPage() {
  const { project, projects } = useWorkspace();
  const slug = lastSegment(project);
  const details = useResource(project, () => get<ProjectResponse>(api(project)));
  const rankingPath = api(`${project}/ranking-settings`);
  const ranking = useResource(project, () => get<RankingSettings>(rankingPath));
  async function remove(): Promise<void> {
    await send("DELETE", api(project));
    await projects.load();
    go(href("/projects"));
  }

  return (
    <Page
      title={t("Project {slug}", { slug })}
      actions={<a href={href("/projects")}>{t("All projects")}</a>}
    >
      <Loaded from={details}>
        {(shown) => (
          <>
            <Section title={t("Switches")}>
              <Switch
                label={t("Search feedback")}
                hint={t("While it is off, searches can't be reported or reviewed. None is lost.")}
                isOn={shown.project?.capabilities.includes("dataset.search_feedback") ?? false}
                turn={async (search_feedback) => {
                  details.set(await call("PATCH", api(project), { search_feedback }));
                  projects.load();
                }}
              />
              {ranking.error.value && <Failed error={ranking.error.value} retry={ranking.load} />}
              {ranking.data.value && (
                <Switch
                  label={t("Reranking")}
                  hint={t("While it is off, a search that asks for a reranker is refused.")}
                  isOn={ranking.data.value.enabled}
                  turn={async (enabled) =>
                    ranking.set(await call("PATCH", rankingPath, { enabled }))
                  }
                />
              )}
            </Section>
            {ranking.data.value && <Units project={project} period={ranking.data.value.usage} />}
            <Datasets />
            <Models project={project} />
            <Section
              title={t("Delete the project")}
              about={t("Its datasets, models, collections and keys go with it.")}
              actions={<DeleteByName label={t("Delete project")} name={slug} remove={remove} />}
            />
          </>
        )}
      </Loaded>
    </Page>
  );
}

interface SwitchProps {
  label: string;
  hint: string;
  isOn: boolean;
  turn: (on: boolean) => Promise<void>;
}

function Switch({ label, hint, isOn, turn }: SwitchProps) {
  const { busy, error, run } = useAction();
  const wanted = useSignal(isOn);
  return (
    <div class="switch">
      <Field
        {...{ label, hint }}
        type="checkbox"
        role="switch"
        checked={busy.value ? wanted.value : isOn}
        onChange={({ currentTarget }) => {
          wanted.value = currentTarget.checked;
          run(async () => {
            // The switch may be flipped again while the call is on its way.
            for (let sent: boolean | undefined; sent !== wanted.value; ) {
              sent = wanted.value;
              await turn(sent);
            }
          });
        }}
      />
      {error.value && <Notice tone="error">{error.value.message}</Notice>}
    </div>
  );
}
