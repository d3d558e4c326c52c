// A project's datasets, with their export and erasure.

import { download } from "../api/download";
import { call, send } from "../api/http";
import type { Dataset, Erasure } from "../api/types";
import { plural, t } from "../language";
import { fromLocalField } from "../language/formats";
import { ExportButton, exported } from "../pairs/files";
import { api, href } from "../shell/router";
import { datasetPath, useWorkspace } from "../shell/workspace";
import { FormButton } from "../widgets/Dialog";
import { Field, type Values } from "../widgets/Form";
import { Section } from "../widgets/Page";
import { Loaded } from "../widgets/States";
import { Table } from "../widgets/Table";
import { toast, toastFailure } from "../widgets/Toast";
import { DeleteByName } from "./DeleteByName";

export function Datasets() {
  const { project, datasets } = useWorkspace();
  return (
    <Section
      title={t("Datasets")}
      about={t("Each holds reported searches, and the pairs made from them.")}
      actions={
        <FormButton
          label={t("New dataset")}
          submit={t("Create")}
          action={(values) => send("POST", api(`${project}/datasets`), values).then(datasets.load)}
        >
          <Field label={t("Name")} name="name" dir="auto" required />
        </FormButton>
      }
    >
      <Loaded from={datasets}>
        {(all) =>
          all.length ? (
            <Table columns={[t("Name"), "dataset_id"]}>
              {all.map((dataset) => (
                <Row key={dataset.id} dataset={dataset} />
              ))}
            </Table>
          ) : (
            <p class="hint placeholder">{t("The project has no dataset.")}</p>
          )
        }
      </Loaded>
    </Section>
  );
}

function Row({ dataset }: { dataset: Dataset }) {
  const { project, datasets } = useWorkspace();
  const path = datasetPath(project, dataset);
  const exportSearches = () =>
    download(api(`${path}/retrieval-export`))
      .then(exported)
      .then(toast, toastFailure);
  async function erase({ before = "" }: Values): Promise<void> {
    const body = { received_before: fromLocalField(before) };
    const { erased_events } = await call<Erasure>("POST", api(`${path}/retrieval-erasure`), body);
    toast(plural(erased_events, "Erased {n} search.", "Erased {n} searches."));
  }
  return (
    <tr>
      <td>
        <a dir="auto" href={href(`${path}/feedback`)}>
          {dataset.name}
        </a>
      </td>
      <td data-name="dataset_id">
        <code>{dataset.id}</code>
      </td>
      <td class="actions">
        <ExportButton dataset={path} label={t("Export pairs")} />
        <button type="button" onClick={exportSearches}>
          {t("Export searches")}
        </button>
        <FormButton label={t("Erase searches")} submit={t("Erase")} danger action={erase}>
          <p>{t("Their text is removed for good. Pairs that were made from them stay.")}</p>
          <Field
            label={t("Received before")}
            type="datetime-local"
            max="9999-12-30T00:00"
            name="before"
            required
          />
        </FormButton>
        <DeleteByName
          label={t("Delete")}
          name={dataset.name}
          remove={() => send("DELETE", api(path)).then(datasets.load)}
        />
      </td>
    </tr>
  );
}
