// A project's models and their revisions.

import { getAll, send } from "../api/http";
import { useResource } from "../api/resource";
import type { Model } from "../api/types";
import { t } from "../language";
import { api } from "../shell/router";
import { DialogButton, FormButton } from "../widgets/Dialog";
import { Field, type Values } from "../widgets/Form";
import { Section } from "../widgets/Page";
import { Loaded } from "../widgets/States";
import { Table } from "../widgets/Table";

export function Models({ project }: { project: string }) {
  const path = api(`${project}/models`);
  const models = useResource(path, () => getAll<Model>(path));
  const create =
    (at: string) =>
    ({ slug, source }: Values) =>
      send("POST", at, { slug, source: source?.trim() || undefined }).then(models.load);
  const sourceField = (
    <Field
      label={t("Source")}
      hint={t("A hub id or a folder, if rankloop is to serve the model.")}
      name="source"
      placeholder={t("Optional")}
    />
  );
  return (
    <Section
      title={t("Models")}
      about={t("The names that a reported search can give as its model.")}
      actions={
        <FormButton label={t("New model")} submit={t("Create")} action={create(path)}>
          <Field
            label={t("Name")}
            hint={t("Lowercase letters, digits, dots, hyphens and underscores.")}
            name="slug"
            pattern="[a-z0-9][a-z0-9._\-]{0,62}"
            required
          />
          {sourceField}
        </FormButton>
      }
    >
      <Loaded from={models}>
        {(all) =>
          all.length ? (
            <Table columns={[t("Name"), t("Revision"), t("Source")]}>
              {all.map(({ slug, revision, source }) => (
                <tr key={slug}>
                  <td>{slug}</td>
                  <td data-name={t("Revision")}>{revision}</td>
                  <td>{source && <code>{source}</code>}</td>
                  <td class="actions">
                    <DialogButton label={t("Revisions")} title={slug}>
                      {() => <Revisions path={`${path}/${slug}/revisions`} />}
                    </DialogButton>
                    <FormButton
                      label={t("New revision")}
                      submit={t("Create")}
                      action={create(`${path}/${slug}/revisions`)}
                    >
                      {sourceField}
                    </FormButton>
                  </td>
                </tr>
              ))}
            </Table>
          ) : (
            <p class="hint placeholder">{t("None yet. The base models need no registration.")}</p>
          )
        }
      </Loaded>
    </Section>
  );
}

function Revisions({ path }: { path: string }) {
  return (
    <Loaded from={useResource(path, () => getAll<Model>(path))}>
      {(revisions) => (
        <dl>
          {revisions.map(({ revision, source }) => (
            <div key={revision}>
              <dt>{t("revision {n}", { n: revision })}</dt>
              <dd>{source ? <code>{source}</code> : t("No source")}</dd>
            </div>
          ))}
        </dl>
      )}
    </Loaded>
  );
}
