// Training pairs: the searchable table, or one pair of it.

import { useSignal } from "@preact/signals";
import { useMemo } from "preact/hooks";
import { get, getAll } from "../api/http";
import { Pager } from "../api/pager";
import { useResource } from "../api/resource";
import type { Pair, Tag } from "../api/types";
import { plural, t } from "../language";
import { api, href, rewrite, route } from "../shell/router";
import { useWorkspace } from "../shell/workspace";
import { SearchBox, Select } from "../widgets/Form";
import { Page } from "../widgets/Page";
import { Empty, ListEnd, Loaded } from "../widgets/States";
import { Table } from "../widgets/Table";
import { toast } from "../widgets/Toast";
import { ExportButton, ImportButton } from "./files";
import { PairEditor } from "./PairEditor";
import { originNames, PairRow } from "./PairRow";

const columns = () => [t("Anchor"), t("Positive"), t("Negative"), t("Tags"), t("Origin")];

export function PairsPage() {
  const { project, dataset } = useWorkspace();
  const { item, query } = route.value;
  const tags = useResource(project, () => getAll<Tag>(api(`${project}/tags`)));
  const tagNames = tags.data.value?.map((tag) => tag.name) ?? [];
  const isAdding = useSignal(false);
  const additions = useSignal(0);
  const setAdding = (adding: boolean) => () => {
    isAdding.value = adding;
  };
  function showAdded(): void {
    additions.value++;
    tags.load();
    rewrite(href(`${dataset}/pairs`));
  }

  return (
    <Page
      wide
      title={t("Training pairs")}
      about={t("A query, a text that answers it, and maybe one that does not.")}
      actions={
        <>
          <ImportButton dataset={dataset} done={showAdded} />
          <ExportButton dataset={dataset} tags={tagNames} tag={query.tag} />
          <button type="button" class="primary" onClick={setAdding(true)}>
            {t("Add pair")}
          </button>
        </>
      }
    >
      <datalist id="known-tags">
        {tagNames.map((name) => (
          <option key={name} value={name} />
        ))}
      </datalist>
      {isAdding.value && (
        <div class="card">
          <PairEditor
            dataset={dataset}
            cancel={setAdding(false)}
            saved={(_, isNew) => {
              toast(isNew ? t("The pair was added.") : t("An equal pair was already there."));
              isAdding.value = false;
              showAdded();
            }}
          />
        </div>
      )}
      {item ? (
        <OnePair key={item} dataset={dataset} id={item} />
      ) : (
        <Listing {...{ dataset, tagNames }} additions={additions.value} changed={tags.load} />
      )}
    </Page>
  );
}

function OnePair({ dataset, id }: { dataset: string; id: string }) {
  const pair = useResource(id, () => get<Pair>(api(`${dataset}/training-pairs/${id}`)));
  const all = href(`${dataset}/pairs`);
  return (
    <>
      <p class="row">
        <strong>{t("Pair {id}", { id })}</strong>
        <a href={all}>{t("Show all pairs")}</a>
      </p>
      <Loaded from={pair}>
        {(shown) => (
          <Table look="pairs" columns={columns()}>
            <PairRow
              dataset={dataset}
              pair={shown}
              changed={(_, next) => (next ? pair.set(next) : rewrite(all))}
            />
          </Table>
        )}
      </Loaded>
    </>
  );
}

interface ListingProps {
  dataset: string;
  tagNames: string[];
  additions: number;
  changed: () => void;
}

function Listing({ dataset, tagNames, additions, changed }: ListingProps) {
  const { query, visit } = route.value;
  const { q = "", tag = "", origin = "" } = query;
  const { pager, replace } = useMemo(() => {
    const pager = new Pager<Pair>(api(`${dataset}/training-pairs`), { q, tag, origin });
    function replace(old: Pair, next?: Pair): void {
      pager.items.value = pager.items.value.flatMap((p) => (p.id === old.id ? (next ?? []) : p));
      if (!next && pager.total.value) pager.total.value--;
      changed();
    }
    pager.more();
    return { pager, replace };
  }, [dataset, q, tag, origin, visit, additions]);
  const filter = (name: string) => (value: string) =>
    rewrite(href(`${dataset}/pairs`, { ...query, [name]: value }));
  const total = pager.total.value;
  const tagOptions = [...new Set([...tagNames, tag])].filter(Boolean);

  return (
    <>
      <div class="toolbar">
        <SearchBox label={t("Search pairs")} value={q} apply={filter("q")} />
        <Select
          label={t("Tag")}
          shown={tag}
          pick={filter("tag")}
          options={[["", t("Any")], ...tagOptions.map((name) => [name, name] as const)]}
        />
        <Select
          label={t("Origin")}
          shown={origin}
          pick={filter("origin")}
          options={[["", t("Any")], ...Object.entries(originNames())]}
        />
        <p class="hint" role="status">
          {total !== undefined && plural(total, "{n} pair", "{n} pairs")}
        </p>
      </div>
      {pager.items.value.length > 0 ? (
        <Table look="pairs" columns={columns()}>
          {pager.items.value.map((pair) => (
            <PairRow key={pair.id} {...{ dataset, pair, q }} changed={replace} />
          ))}
        </Table>
      ) : pager.hasMore.value ? null : q || tag || origin ? (
        <Empty title={t("No pair matches these filters.")}>
          <a href={href(`${dataset}/pairs`)}>{t("Clear the filters")}</a>
        </Empty>
      ) : (
        <Empty title={t("No training pairs yet")}>
          <p>{t("Promote a search, save one from the Playground, add a pair or import a file.")}</p>
          <a href={href(`${dataset}/feedback`)}>{t("Go to the inbox")}</a>
        </Empty>
      )}
      <ListEnd pager={pager} />
    </>
  );
}
