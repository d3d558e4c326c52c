// The view that the address names. It follows the `#`, so the gateway serves one page for all.

import { signal } from "@preact/signals";
import { type Query, withQuery } from "../api/http";

export interface Route {
  /** `/projects/{owner}/{project}`, which is also its path below `/api/v1`; or empty. */
  project: string;
  /** `/projects/{owner}/{project}/datasets/{id}`, likewise. */
  dataset: string;
  /** What follows those: `feedback`, `pairs`, `keys`. */
  page: string;
  /** The id of a search or a pair. */
  item: string;
  query: Record<string, string>;
  /** Goes up when the person goes somewhere, but not when a page rewrites its own address. */
  visit: number;
}

const PATH =
  /^(?<dataset>(?<project>\/projects\/[\w-]+\/[\w-]+)(?:\/datasets\/\w+)?)?\/?(?<page>[^/]*)\/?(?<item>\w[\w.:-]*)?/;
// Browsers refuse more than about ten rewrites of the address in a second.
const REWRITE_GAP_MS = 120;

let visits = 0;
let rewrittenAt = Number.NEGATIVE_INFINITY;
let nextRewrite: number | undefined;

function parse(address: string): Route {
  const [path = "", ...search] = address.replace(/^#/, "").split("?");
  const named = PATH.exec(path.replace(/%3A/gi, ":"))?.groups ?? {};
  const { project = "", dataset = "", page = "", item = "" } = named;
  const query = Object.fromEntries(new URLSearchParams(search.join("?")));
  return { project, dataset: dataset === project ? "" : dataset, page, item, query, visit: visits };
}

export const route = signal(parse(location.hash));

export const href = (path: string, query?: Query) => `#${withQuery(path, query)}`;

export const api = (path: string) => `/api/v1${path}`;

export const lastSegment = (path: string) => path.slice(path.lastIndexOf("/") + 1);

/** Goes to a view, which Back then leaves. */
export function go(address: string): void {
  location.assign(address);
}

/** Changes the view at once, and the address as soon as the browser allows. Back passes over it. */
export function rewrite(address: string): void {
  const write = () => {
    rewrittenAt = performance.now();
    history.replaceState(null, "", address);
  };
  const wait = rewrittenAt + REWRITE_GAP_MS - performance.now();
  clearTimeout(nextRewrite);
  if (wait > 0) nextRewrite = setTimeout(write, wait);
  else write();
  route.value = parse(address);
}

addEventListener("popstate", () => {
  clearTimeout(nextRewrite);
  visits++;
  route.value = parse(location.hash);
});
