// The account's projects.

import { send } from "../api/http";
import { t } from "../language";
import { api, href } from "../shell/router";
import { projectPath, useWorkspace } from "../shell/workspace";
import { FormButton } from "../widgets/Dialog";
import { Field } from "../widgets/Form";
import { Page } from "../widgets/Page";
import { Empty, Loaded } from "../widgets/States";
import { Table } from "../widgets/Table";

export function ProjectsPage() {
  const { projects } = useWorkspace();
  return (
    <Page
      title={t("Projects")}
      about={t("A project holds datasets, models and collections.")}
      actions={
        <FormButton
          label={t("New project")}
          look="primary"
          submit={t("Create")}
          action={(values) => send("POST", api("/projects"), values).then(projects.load)}
        >
          <Field
            label={t("Name")}
            hint={t("Lowercase letters, digits and hyphens.")}
            name="slug"
            pattern="[a-z0-9][a-z0-9\-]{0,62}"
            required
          />
        </FormButton>
      }
    >
      <Loaded from={projects}>
        {(all) =>
          all.length ? (
            <Table columns={[t("Name"), t("Search feedback")]}>
              {all.map((project) => (
                <tr key={project.slug}>
                  <td>
                    <a href={href(projectPath(project))}>{project.slug}</a>
                  </td>
                  <td data-name={t("Search feedback")}>
                    {project.capabilities.includes("dataset.search_feedback") ? t("On") : t("Off")}
                  </td>
                  <td class="actions">
                    <a href={href(`${projectPath(project)}/settings`)}>{t("Settings")}</a>
                  </td>
                </tr>
              ))}
            </Table>
          ) : (
            <Empty title={t("No projects yet")}>
              <p>{t("A new project starts with one dataset, ready for searches.")}</p>
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}
