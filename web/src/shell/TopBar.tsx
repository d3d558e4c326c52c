// The bar above every page: the project and dataset, the pages, and the account.

import { SESSIONS, send } from "../api/http";
import { forgetSession, session } from "../api/session";
import { t } from "../language";
import { Select } from "../widgets/Form";
import { Icon } from "../widgets/Icon";
import { toastFailure } from "../widgets/Toast";
import { go, href, route } from "./router";
import { switchTheme } from "./theme";
import { datasetPath, projectPath, useWorkspace } from "./workspace";

const ALL_PROJECTS = "/projects";

async function signOut(): Promise<void> {
  await send("DELETE", `${SESSIONS}/current`);
  forgetSession();
  // Loading the page anew drops the account's texts from memory.
  location.replace("/");
}

export function TopBar() {
  const { projects, datasets, project, dataset } = useWorkspace();
  const named = route.value;
  const pages = [
    [dataset, "feedback", t("Search feedback")],
    [dataset, "pairs", t("Training pairs")],
    [dataset, "playground", t("Playground")],
    [project, "settings", t("Project")],
    [undefined, "keys", t("API keys")],
    [undefined, "reference", t("API reference")],
  ] as const;
  return (
    <header class="top-bar">
      <a class="brand" href={href("/")}>
        <img src="/icon.svg" alt="" />
        <span>rankloop</span>
      </a>
      <div class="place">
        <Select
          label={t("Project")}
          shown={named.page === "projects" || !project ? ALL_PROJECTS : project}
          options={[
            ...(projects.data.value ?? []).map((each) => [projectPath(each), each.slug] as const),
            [ALL_PROJECTS, t("All projects")],
          ]}
          pick={(path) =>
            go(href(named.page === "settings" && path !== ALL_PROJECTS ? `${path}/settings` : path))
          }
        />
        {dataset && (
          <Select
            label={t("Dataset")}
            shown={dataset}
            options={
              datasets.data.value?.map((each) => [datasetPath(project, each), each.name]) ?? []
            }
            pick={(path) => go(href(`${path}/${named.dataset ? named.page : "feedback"}`))}
          />
        )}
      </div>
      <nav aria-label={t("Pages")}>
        {pages.map(
          ([within, page, name]) =>
            within !== "" && (
              <a
                key={page}
                href={href(`${within ?? ""}/${page}`)}
                aria-current={named.page === page ? "page" : undefined}
              >
                {name}
              </a>
            ),
        )}
      </nav>
      <div class="person">
        <a href={href("/account")} title={t("Your account")}>
          <Icon name="person" />
          <span>{session.value?.account}</span>
        </a>
        <button type="button" class="quiet" title={t("Switch theme")} onClick={switchTheme}>
          <Icon name="theme" label={t("Switch theme")} />
        </button>
        <button type="button" class="quiet" onClick={() => signOut().catch(toastFailure)}>
          {t("Sign out")}
        </button>
      </div>
    </header>
  );
}
