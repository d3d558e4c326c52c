// The account's projects, and the project and dataset that the person is working in.

import { createContext } from "preact";
import { useContext, useEffect } from "preact/hooks";
import { getAll } from "../api/http";
import { type Resource, useResource } from "../api/resource";
import type { Dataset, Project } from "../api/types";
import { api, route } from "./router";

export interface Workspace {
  /** Oldest first, as are the datasets. */
  projects: Resource<Project[]>;
  datasets: Resource<Dataset[]>;
  /** The paths that the address names, else those last worked in, else the oldest; or empty. */
  project: string;
  dataset: string;
}

export const WorkspaceContext = createContext<Workspace | undefined>(undefined);

export const projectPath = (project: Project) => `/projects/${project.owner_slug}/${project.slug}`;
export const datasetPath = (project: string, { id }: Dataset) => `${project}/datasets/${id}`;

const oldestFirst = async <Item>(path: string) => (await getAll<Item>(api(path))).reverse();

function useChoice(
  storedAs: string,
  named: string,
  reread: () => void,
  choices?: string[],
): string {
  const last = localStorage.getItem(storedAs);
  const chosen = named || (choices?.find((path) => path === last) ?? choices?.[0] ?? "");
  useEffect(() => {
    if (chosen) localStorage.setItem(storedAs, chosen);
  }, [storedAs, chosen]);
  // A link may lead to one that was made elsewhere, since the list was read.
  const isUnlisted = Boolean(named && choices && !choices.includes(named));
  useEffect(() => {
    if (isUnlisted) reread();
  }, [named, isUnlisted]);
  return chosen;
}

export function useLoadedWorkspace(): Workspace {
  const named = route.value;
  const projects = useResource("", () => oldestFirst<Project>("/projects"));
  const projectPaths = projects.data.value?.map(projectPath);
  const project = useChoice("rankloop.project", named.project, projects.load, projectPaths);
  const datasets = useResource(project, async () =>
    project ? oldestFirst<Dataset>(`${project}/datasets`) : [],
  );
  const datasetPaths = datasets.data.value?.map((each) => datasetPath(project, each));
  const dataset = useChoice("rankloop.dataset", named.dataset, datasets.load, datasetPaths);
  return { projects, datasets, project, dataset };
}

export function useWorkspace(): Workspace {
  const workspace = useContext(WorkspaceContext);
  if (!workspace) throw new Error("There is no workspace before signing in.");
  return workspace;
}
