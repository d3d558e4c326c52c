// Calls to the public REST API, as the signed-in session.

import { Refusal } from "./refusal";
import { expired, forgetSession, session } from "./session";
import type { Page } from "./types";

export type Query = Record<string, string | number | undefined>;

export const SESSIONS = "/api/v1/sessions";

export function withQuery(path: string, query: Query = {}): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== "");
  const text = new URLSearchParams(given.map(([name, value]) => [name, `${value}`])).toString();
  return text ? `${path}?${text}` : path;
}

/** Sends a file as it is, and any other body as JSON. Throws a `Refusal` unless it succeeds. */
export async function send(method: string, path: string, body?: object): Promise<Response> {
  const secret = session.peek()?.secret;
  const isFile = body instanceof Blob;
  const headers = new Headers(secret ? { "X-Session-Secret": secret } : {});
  if (body) headers.set("Content-Type", isFile ? "application/octet-stream" : "application/json");
  const response = await fetch(path, {
    method,
    headers,
    body: isFile ? body : JSON.stringify(body),
  }).catch(() => {
    throw new Refusal({ code: "unreachable", message: "" });
  });
  if (response.ok) return response;
  // A late answer to an old session must not end the new one.
  if (response.status === 401 && path !== SESSIONS && secret === session.peek()?.secret) {
    expired.value = true;
    forgetSession();
  }
  throw await Refusal.from(response);
}

export async function call<Answer>(method: string, path: string, body?: object): Promise<Answer> {
  return (await send(method, path, body)).json();
}

export function get<Answer>(path: string, query?: Query): Promise<Answer> {
  return call("GET", withQuery(path, query));
}

/** Every item of a list, from all of its pages. */
export async function getAll<Item>(path: string, query?: Query): Promise<Item[]> {
  const items: Item[] = [];
  let cursor: string | null = "";
  while (cursor !== null) {
    const page: Page<Item> = await get(path, { ...query, limit: 100, cursor });
    items.push(...page.data);
    cursor = page.next_cursor;
  }
  return items;
}
