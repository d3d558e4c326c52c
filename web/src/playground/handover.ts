// What a trial can become: training pairs, a reported search, or code.

import { call, send } from "../api/http";
import { Refusal } from "../api/refusal";
import type { Pair, Receipt } from "../api/types";
import { api, lastSegment } from "../shell/router";
import type { Hit, Trial } from "./trial";

const MOST = { results: 20, text: 32_768, title: 512, body: 131_072 };
// Every event names a model. This one stands for a search that used none that the project has.
const NO_MODEL = "playground";

const encoder = new TextEncoder();

/** At most `limit` bytes of it, ending on a whole character. */
function cut(text: string, limit: number): string {
  const composed = text.normalize("NFC");
  return composed.slice(0, encoder.encodeInto(composed, new Uint8Array(limit)).read);
}

export function pairOf(trial: Trial, positive: Hit) {
  const negative = trial.negative.value;
  return {
    anchor: trial.controls.q,
    positive: cut(positive.text, MOST.text),
    negative: negative && cut(negative.text, MOST.text),
    origin: "playground",
  };
}

export const savePair = (dataset: string, pair: object) =>
  call<Pair>("POST", api(`${dataset}/training-pairs`), pair);

function eventOf(trial: Trial, event_id: string, model: string, textLimit = MOST.text): object {
  const event = {
    event_id,
    model,
    query: trial.controls.q,
    metadata: { search_target: lastSegment(trial.collection) },
    results: trial
      .shown()
      .slice(0, MOST.results)
      .map(({ id, title, text, score }, index) => ({
        rank: index + 1,
        text: cut(text, textLimit),
        metadata: { external_id: id, score, title: cut(title, MOST.title) || undefined },
      })),
  };
  const fits = encoder.encode(JSON.stringify(event)).length <= MOST.body;
  if (fits || textLimit < MOST.title) return event;
  return eventOf(trial, event_id, model, Math.floor(textLimit * 0.8));
}

export function newEventId(): string {
  return `playground-${crypto.getRandomValues(new BigUint64Array(1))[0]?.toString(36)}`;
}

export async function report(project: string, dataset: string, trial: Trial, eventId: string) {
  const reportAs = (model: string) =>
    call<Receipt>("POST", api(`${dataset}/retrieval-events`), eventOf(trial, eventId, model));
  const passOver = (code: string) => (error: unknown) => {
    if (Refusal.of(error).code !== code) throw error;
  };
  const { model = NO_MODEL } = trial.layout;
  if (await reportAs(model).catch(passOver("retrieval_model_not_found"))) return;
  await send("POST", api(`${project}/models`), { slug: NO_MODEL }).catch(
    passOver("already_exists"),
  );
  await reportAs(NO_MODEL);
}

/** JSON is Python too, but for three words, which are changed wherever they are not in a string. */
function pythonLiteral(value: unknown): string {
  const words: Record<string, string> = { true: "True", false: "False", null: "None" };
  const json = JSON.stringify(value, null, 4);
  return json.replace(/"(?:[^"\\]|\\.)*"|true|false|null/g, (token) => words[token] ?? token);
}

export function python(path: string, body: object): string {
  return `import os

import httpx

request = ${pythonLiteral(body)}
response = httpx.post(
    ${pythonLiteral(location.origin + path)},
    headers={"Authorization": f"Bearer {os.environ['RANKLOOP_API_KEY']}"},
    json=request,
    timeout=30,
)
for result in response.raise_for_status().json()["results"][0].get("results", []):
    print(result["distance"], result["dataObject"]["dataObjectId"])
`;
}
