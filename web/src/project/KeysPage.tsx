// The account's API keys. A new one is shown once, and is kept nowhere in the browser.

import { useSignal } from "@preact/signals";
import { call, getAll, send } from "../api/http";
import { useResource } from "../api/resource";
import type { Key } from "../api/types";
import { t } from "../language";
import { api } from "../shell/router";
import { useWorkspace } from "../shell/workspace";
import { FormButton } from "../widgets/Dialog";
import { Field, Select, type Values } from "../widgets/Form";
import { Page, Section } from "../widgets/Page";
import { Snippet } from "../widgets/Snippet";
import { Empty, Loaded } from "../widgets/States";
import { Table, Time } from "../widgets/Table";

export function KeysPage() {
  const { projects } = useWorkspace();
  const keys = useResource("", () => getAll<Key>(api("/keys")));
  const made = useSignal<Key>();
  async function create({ project_slug, ...values }: Values): Promise<void> {
    const body = { ...values, project_slug: project_slug || undefined };
    made.value = await call("POST", api("/keys"), body);
    await keys.load();
  }
  async function revoke({ id }: Key): Promise<void> {
    await send("DELETE", api(`/keys/${id}`));
    if (made.value?.id === id) made.value = undefined;
    await keys.load();
  }
  const slugs = projects.data.value?.map(({ slug }) => [slug, slug] as const) ?? [];

  return (
    <Page
      title={t("API keys")}
      about={t("Give each application the narrowest scope that it needs.")}
      actions={
        <FormButton label={t("New key")} look="primary" submit={t("Create")} action={create}>
          <Field label={t("Name")} name="name" dir="auto" required />
          <Select
            label={t("Scope")}
            name="scope"
            options={[
              ["report", t("report: sends searches for review")],
              ["search", t("search: searches and uses the models")],
              ["all", t("all: does whatever you can")],
            ]}
          />
          <Select label={t("Project")} name="project_slug" options={[["", t("Any")], ...slugs]} />
        </FormButton>
      }
    >
      {made.value?.api_key && (
        <Section title={t("Your new key")} about={t("Copy it now. It is shown only once.")}>
          <Snippet text={made.value.api_key} />
        </Section>
      )}
      <Loaded from={keys}>
        {(all) =>
          all.length ? (
            <Table columns={[t("Name"), t("Key"), t("Scope"), t("Project"), t("Created")]}>
              {all.map((key) => (
                <Row key={key.id} shown={key} revoke={() => revoke(key)} />
              ))}
            </Table>
          ) : (
            <Empty title={t("No keys")} />
          )
        }
      </Loaded>
    </Page>
  );
}

function Row({ shown, revoke }: { shown: Key; revoke: () => Promise<void> }) {
  return (
    <tr>
      <td>
        <bdi>{shown.name}</bdi>
      </td>
      <td>
        <code>{shown.prefix}…</code>
      </td>
      <td data-name={t("Scope")}>
        <span class="badge">{shown.scope}</span>
      </td>
      <td data-name={t("Project")}>{shown.project_slug ?? t("Any")}</td>
      <td data-name={t("Created")}>
        <Time at={shown.created_at} />
      </td>
      <td class="actions">
        <FormButton
          label={t("Revoke")}
          look="warned"
          title={t("Revoke {name}?", { name: shown.name || shown.prefix })}
          submit={t("Revoke")}
          danger
          action={revoke}
        >
          <p>{t("It stops working, and so do the sessions and sign-in links that it made.")}</p>
        </FormButton>
      </td>
    </tr>
  );
}
