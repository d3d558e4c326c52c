// The Playground: one query, and what each stage of a search makes of it.

import { useSignal } from "@preact/signals";
import { useEffect, useMemo } from "preact/hooks";
import { get } from "../api/http";
import { Refusal } from "../api/refusal";
import { useResource } from "../api/resource";
import type { Collection, CollectionList } from "../api/types";
import { t } from "../language";
import { go, href, lastSegment, route } from "../shell/router";
import { useWorkspace } from "../shell/workspace";
import { Field, Select, valuesOf } from "../widgets/Form";
import { Page } from "../widgets/Page";
import { Snippet } from "../widgets/Snippet";
import { Empty, Loaded, Notice } from "../widgets/States";
import { Columns } from "./Columns";
import { layoutOf } from "./layout";
import { type Controls, defaultControls } from "./requests";
import { TrialActions } from "./TrialActions";
import { Trial } from "./trial";

// The address leaves out an empty value, which would bring back the default of an emptied control.
const EMPTIED = " ";

async function collectionsOf(project: string): Promise<Collection[]> {
  const path = `/v1beta/projects/${lastSegment(project)}/locations/local/collections`;
  const collections: Collection[] = [];
  let pageToken: string | undefined;
  do {
    const page = await get<CollectionList>(path, { pageToken });
    collections.push(...(page.collections ?? []));
    pageToken = page.nextPageToken;
  } while (pageToken);
  return collections;
}

const idOf = (collection: Collection) => lastSegment(collection.name ?? "");

export function PlaygroundPage() {
  const { project } = useWorkspace();
  const collections = useResource(project, () => collectionsOf(project));
  const wanted = route.value.query.collection;
  return (
    <Page wide title={t("Playground")}>
      <Loaded from={collections}>
        {(all) => {
          const chosen = all.find((each) => idOf(each) === wanted) ?? all[0];
          return chosen ? (
            <Bench ids={all.map(idOf)} collection={chosen} />
          ) : (
            <Empty title={t("No collections yet")}>
              <p>{t("Index a file or a folder, and then search it here.")}</p>
              <Snippet
                text={`rankloop index PATH --collection docs --project ${lastSegment(project)}`}
              />
            </Empty>
          );
        }}
      </Loaded>
    </Page>
  );
}

function Bench({ ids, collection }: { ids: string[]; collection: Collection }) {
  const { dataset } = useWorkspace();
  const { query } = route.value;
  const id = idOf(collection);
  const layout = useMemo(() => layoutOf(collection), [collection]);
  const defaults = defaultControls(layout);
  const given = Object.entries(query).map(([name, value]) => [name, value.trim() && value]);
  const controls: Controls = { ...defaults, ...Object.fromEntries(given) };
  const trial = useSignal<Trial | Refusal>();
  const isMissing = Boolean(query.collection) && query.collection !== id;

  useEffect(() => {
    try {
      const isAsked = controls.q && !isMissing;
      const started = isAsked ? new Trial(collection.name ?? "", layout, controls) : undefined;
      trial.value = started;
      started?.run(() => trial.peek() === started);
    } catch (error) {
      trial.value = Refusal.of(error);
    }
  }, [query, layout]);

  function search(form: HTMLFormElement): void {
    const changed = Object.entries(valuesOf(form))
      .filter(([name, value]) => value !== defaults[name as keyof Controls])
      .map(([name, value]) => [name, value || EMPTIED]);
    go(href(`${dataset}/playground`, Object.fromEntries(changed)));
  }
  const field = (name: keyof Controls) => ({ name, shown: controls[name] });
  const weight = { type: "number", min: 0, step: "any", required: true } as const;
  const count = { type: "number", min: 1, required: true } as const;

  return (
    <>
      <form
        class="card bench"
        onSubmit={(event) => {
          event.preventDefault();
          search(event.currentTarget);
        }}
      >
        <div class="asking">
          <Select
            label={t("Collection")}
            name="collection"
            shown={id}
            options={ids.map((each) => [each, each])}
            pick={(other) => go(href(`${dataset}/playground`, { collection: other, q: query.q }))}
          />
          <Field label={t("Query")} type="search" dir="auto" required {...field("q")} />
          <button type="submit" class="primary">
            {t("Search")}
          </button>
        </div>
        <div class="controls">
          <Field label={t("Text weight")} {...weight} {...field("text_weight")} />
          <Field label={t("Semantic weight")} {...weight} {...field("semantic_weight")} />
          <Field label="top_n" {...count} max={1000} {...field("top_n")} />
          <Field label="top_k" {...count} max={100} {...field("top_k")} />
          <Select
            label={t("Reranker")}
            {...field("ranker")}
            options={[
              ["blend", t("Blended")],
              ["plain", t("Plain")],
            ]}
          />
          <Field label={t("Title template")} class="code" {...field("title_template")} />
          <Field label={t("Content template")} class="code" {...field("content_template")} />
          <Field
            label={t("Filter")}
            class="code"
            placeholder='{"price": {"$lt": 10}}'
            {...field("filter")}
          />
        </div>
      </form>
      {isMissing && <Notice tone="warning">{t("The project has no such collection.")}</Notice>}
      {trial.value instanceof Refusal ? (
        <Notice tone="error">{trial.value.message}</Notice>
      ) : trial.value ? (
        <>
          <TrialActions key={trial.value} trial={trial.value} />
          <Columns trial={trial.value} />
        </>
      ) : (
        <Empty title={t("Type a query")}>
          <p>{t("Text, semantic, fused and reranked results will stand side by side.")}</p>
        </Empty>
      )}
    </>
  );
}
