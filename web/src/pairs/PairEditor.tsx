// The form that edits a pair in line, or adds one.

import { type Signal, useSignal } from "@preact/signals";
import { useLayoutEffect, useRef } from "preact/hooks";
import { call, get, send } from "../api/http";
import { Refusal } from "../api/refusal";
import type { Pair } from "../api/types";
import { t } from "../language";
import { api } from "../shell/router";
import { Folded } from "../widgets/Folded";
import { Field, TextArea, useAction } from "../widgets/Form";
import { Icon } from "../widgets/Icon";
import { type Obstacle, PairRefusal, pairInTheWay } from "./conflicts";

const TEXTS = [
  ["anchor", "Anchor"],
  ["positive", "Positive"],
  ["negative", "Negative"],
] as const;

/** Only what was touched, so that saving leaves the rest as it is, line ends and all. */
type Changes = Partial<Pick<Pair, "anchor" | "positive" | "negative" | "tags">>;

interface Props {
  dataset: string;
  pair?: Pair;
  saved: (pair: Pair, isNew: boolean) => void;
  /** Given the pair's latest version, if it turned out to have been changed elsewhere. */
  cancel: (latest?: Pair) => void;
}

export function PairEditor({ dataset, pair, saved, cancel }: Props) {
  const form = useRef<HTMLFormElement>(null);
  const changes = useSignal<Changes>({});
  const typedTag = useSignal("");
  const latest = useSignal<Pair>();
  const obstacle = useSignal<Obstacle>();
  const { busy, error, run } = useAction();
  const stored = latest.value ?? pair;
  const draft = { anchor: "", positive: "", tags: [], ...stored, ...changes.value };
  const change = (more: Changes) => {
    changes.value = { ...changes.value, ...more };
  };
  useLayoutEffect(() => {
    form.current?.scrollIntoView({ block: "nearest" });
    form.current?.querySelector("textarea")?.focus();
  }, []);

  function addTypedTag(): void {
    const tag = typedTag.value.trim();
    if (tag) change({ tags: [...new Set([...draft.tags, tag])] });
    typedTag.value = "";
  }

  async function save(): Promise<void> {
    addTypedTag();
    const path = api(`${dataset}/training-pairs`);
    const body = { ...changes.value };
    if (body.negative?.trim() === "") body.negative = stored ? "" : undefined;
    try {
      if (stored) {
        const edit = { ...body, expected_revision: stored.revision };
        saved(await call("PATCH", `${path}/${stored.id}`, edit), false);
      } else {
        const response = await send("POST", path, body);
        saved(await response.json(), response.status === 201);
      }
    } catch (cause) {
      const refusal = Refusal.of(cause);
      obstacle.value = await pairInTheWay(dataset, refusal, draft);
      if (refusal.code === "revision_conflict") latest.value = await get(`${path}/${stored?.id}`);
      throw refusal;
    }
  }

  return (
    <form
      ref={form}
      class="pair-editor stack"
      onSubmit={(event) => {
        event.preventDefault();
        run(save);
      }}
      onKeyDown={({ key, ctrlKey, metaKey, isComposing }) => {
        if (key === "Escape" && !isComposing) cancel(latest.value);
        if (key === "Enter" && (ctrlKey || metaKey)) form.current?.requestSubmit();
      }}
    >
      <div class="texts">
        {TEXTS.map(([name, label]) => (
          <TextArea
            key={name}
            label={t(label)}
            rows={4}
            required={name !== "negative"}
            placeholder={name === "negative" ? t("Optional") : undefined}
            value={draft[name] ?? ""}
            onInput={(event) => change({ [name]: event.currentTarget.value })}
          />
        ))}
      </div>
      {error.value && <PairRefusal error={error.value} obstacle={obstacle.value} />}
      {latest.value && <Latest pair={latest.value} />}
      <div class="foot">
        <Tags tags={draft.tags} typed={typedTag} add={addTypedTag} change={change} />
        <div class="row">
          <button type="button" onClick={() => cancel(latest.value)}>
            {t("Cancel")}
          </button>
          <button type="submit" class="primary" aria-busy={busy.value}>
            {t("Save")}
          </button>
        </div>
      </div>
    </form>
  );
}

function Latest({ pair }: { pair: Pair }) {
  return (
    <>
      <p class="hint">{t("It now reads as follows. Save again to put your changes over it.")}</p>
      <div class="texts">
        {TEXTS.map(([name]) => (
          <Folded key={name} text={pair[name] ?? ""} />
        ))}
      </div>
    </>
  );
}

interface TagsProps {
  tags: string[];
  typed: Signal<string>;
  add: () => void;
  change: (changes: Changes) => void;
}

function Tags({ tags, typed, add, change }: TagsProps) {
  return (
    <div class="tags">
      <Field
        label={t("Tags")}
        list="known-tags"
        placeholder={t("A tag, then Enter")}
        value={typed.value}
        onInput={(event) => {
          typed.value = event.currentTarget.value;
        }}
        onKeyDown={(event) => {
          if (event.key !== "Enter" || event.isComposing || !typed.value) return;
          event.preventDefault();
          add();
        }}
      />
      {tags.map((tag) => (
        <span key={tag} class="tag">
          <bdi>{tag}</bdi>
          <button type="button" onClick={() => change({ tags: tags.filter((it) => it !== tag) })}>
            <Icon name="close" label={t("Remove {tag}", { tag })} />
          </button>
        </span>
      ))}
    </div>
  );
}
