// Pairs from a file, which the server reads, and pairs to a file in each export format.

import { useSignal } from "@preact/signals";
import { download } from "../api/download";
import { call, withQuery } from "../api/http";
import type { ImportReport } from "../api/types";
import { plural, t } from "../language";
import { api } from "../shell/router";
import { DialogButton, FormButton } from "../widgets/Dialog";
import { Field, Form, Select, type Values } from "../widgets/Form";
import { Notice } from "../widgets/States";
import { toast } from "../widgets/Toast";

const MOST_BYTES = 64 * 2 ** 20;
const REFUSALS_SHOWN = 100;

interface ImportProps {
  dataset: string;
  done: () => void;
}

export function ImportButton(props: ImportProps) {
  return (
    <DialogButton label={t("Import")} title={t("Import pairs")}>
      {(close) => <Import {...props} close={close} />}
    </DialogButton>
  );
}

function Import({ dataset, done, close }: ImportProps & { close: () => void }) {
  const report = useSignal<ImportReport>();
  async function upload({ tag }: Values, form: HTMLFormElement): Promise<void> {
    const file = new FormData(form).get("file") as File;
    if (file.size > MOST_BYTES) {
      throw new Error(t("The file is over 64 MiB. Import it with: rankloop import pairs"));
    }
    const path = withQuery(api(`${dataset}/training-pairs/import`), { tag: tag?.trim() });
    report.value = await call("POST", path, file);
    done();
  }
  if (report.value) return <Report report={report.value} />;
  return (
    <Form submit={t("Import")} action={upload} cancel={close}>
      <Field
        label={t("File")}
        hint={t("CSV or JSON Lines, with the columns anchor, positive and maybe negative.")}
        type="file"
        name="file"
        required
      />
      <Field label={t("Tag each pair")} name="tag" list="known-tags" placeholder={t("Optional")} />
    </Form>
  );
}

function Report({ report }: { report: ImportReport }) {
  const { created, reused, refused } = report;
  return (
    <>
      <Notice tone={refused ? "warning" : "done"}>
        {t("Added: {created}. Already there: {reused}. Refused: {refused}.", {
          created,
          reused,
          refused,
        })}
      </Notice>
      <ul class="stack tight">
        {report.refused_rows.slice(0, REFUSALS_SHOWN).map(({ line, message }) => (
          <li key={line}>
            <strong>{t("Line {line}", { line })}:</strong> {message}
          </li>
        ))}
        {refused > REFUSALS_SHOWN && <li>{t("and {n} more", { n: refused - REFUSALS_SHOWN })}</li>}
      </ul>
    </>
  );
}

export function ExportButton(props: {
  dataset: string;
  tags?: string[];
  tag?: string;
  label?: string;
}) {
  const { dataset, tags = [], tag = "", label = t("Export") } = props;
  async function save(query: Values): Promise<void> {
    const headers = await download(withQuery(api(`${dataset}/training-export`), query));
    const omitted = Number(headers.get("X-Omitted-Count"));
    toast(
      <>
        {exported(headers)}{" "}
        {omitted > 0 && t("Left out, since their query has no negative: {n}.", { n: omitted })}
      </>,
    );
  }
  return (
    <FormButton label={label} title={t("Export pairs")} submit={t("Download")} action={save}>
      <Select
        label={t("Format")}
        name="format"
        options={[
          ["jsonl", "JSON Lines (sentence-transformers)"],
          ["csv", t("CSV (spreadsheets)")],
          ["flagembedding", "FlagEmbedding"],
          ["swift", "ms-swift (Qwen3-Embedding)"],
          ["beir", "BEIR (MTEB, trec_eval)"],
        ]}
      />
      <Select
        label={t("Include")}
        name="only"
        hint={t("sentence-transformers trains on one kind at a time.")}
        options={[
          ["", t("All pairs")],
          ["pairs", t("Only those without a negative")],
          ["triplets", t("Only those with a negative")],
        ]}
      />
      {tags.length > 0 && (
        <Select
          label={t("Tag")}
          name="tag"
          shown={tag}
          options={[["", t("Any")], ...tags.map((name) => [name, name] as const)]}
        />
      )}
    </FormButton>
  );
}

export const exported = (headers: Headers) =>
  plural(Number(headers.get("X-Total-Count")), "Exported {n} record.", "Exported {n} records.");
