// Shows the page that the address names, or the sign-in form in its place.

import { useLayoutEffect } from "preact/hooks";
import { session } from "../api/session";
import { FeedbackPage } from "../feedback/FeedbackPage";
import { t } from "../language";
import { PairsPage } from "../pairs/PairsPage";
import { PlaygroundPage } from "../playground/PlaygroundPage";
import { AccountPage } from "../project/AccountPage";
import { KeysPage } from "../project/KeysPage";
import { ProjectPage } from "../project/ProjectPage";
import { ProjectsPage } from "../project/ProjectsPage";
import { ReferencePage } from "../project/ReferencePage";
import { Page } from "../widgets/Page";
import { Empty, Failed, Loading } from "../widgets/States";
import { Toast } from "../widgets/Toast";
import { href, rewrite, route } from "./router";
import { SignIn } from "./SignIn";
import { TopBar } from "./TopBar";
import { useLoadedWorkspace, useWorkspace, WorkspaceContext } from "./workspace";

export function App() {
  const account = session.value?.account;
  if (!account || route.value.page === "sign-in") return <SignIn />;
  return <SignedIn key={account} />;
}

function SignedIn() {
  return (
    <WorkspaceContext.Provider value={useLoadedWorkspace()}>
      <TopBar />
      <NamedPage />
      <Toast />
    </WorkspaceContext.Provider>
  );
}

function NamedPage() {
  const { project, dataset, page } = route.value;
  if (dataset) {
    if (page === "feedback") return <FeedbackPage key={dataset} />;
    if (page === "pairs") return <PairsPage key={dataset} />;
    if (page === "playground") return <PlaygroundPage key={dataset} />;
  } else if (project) {
    if (page === "settings") return <ProjectPage key={project} />;
  } else {
    if (page === "projects") return <ProjectsPage />;
    if (page === "keys") return <KeysPage />;
    if (page === "account") return <AccountPage />;
    if (page === "reference") return <ReferencePage />;
  }
  if (!page) return <Home />;
  return (
    <Page title={t("Page not found")}>
      <Empty title={t("There is nothing at this address.")}>
        <a href={href("/")}>{t("Go to the inbox")}</a>
      </Empty>
    </Page>
  );
}

/** Leads on to the inbox, or to where the missing project or dataset can be made. */
function Home() {
  const { projects, datasets, project, dataset } = useWorkspace();
  const error = projects.error.value ?? datasets.error.value;
  const isKnown = projects.data.value && datasets.data.value;
  const target = dataset ? `${dataset}/feedback` : project ? `${project}/settings` : "/projects";
  useLayoutEffect(() => {
    if (isKnown) rewrite(href(target));
  }, [isKnown, target]);
  return (
    <main class="page">
      {error ? <Failed error={error} retry={() => location.reload()} /> : <Loading />}
    </main>
  );
}
