// One run of the Playground: each stage's results, and the labels that are put on them.

import { signal } from "@preact/signals";
import { send } from "../api/http";
import { Resource } from "../api/resource";
import type { BatchResults, BatchSearch, SearchResult } from "../api/types";
import { lastSegment } from "../shell/router";
import { fill, type Layout } from "./layout";
import { type Controls, requestsOf, STAGES, type Stage } from "./requests";

export interface Hit {
  id: string;
  title: string;
  content: string;
  /** Both, as a review shows the object and a pair keeps it. */
  text: string;
  score: number;
  /** Its rank in each search that found it, and in the fused list. */
  before: Partial<Record<Stage, number>>;
}

export interface Outcome {
  hits: Hit[];
  warnings: string[];
  milliseconds: number;
}

/** The parts of the `Server-Timing` header that are each stage's own work. */
const STEPS: Record<Stage, string[]> = {
  text: ["search"],
  semantic: ["embed", "search"],
  fused: ["fuse"],
  reranked: ["rerank"],
};

export class Trial {
  readonly path: string;
  readonly requests: Partial<Record<Stage, BatchSearch>>;
  readonly stages = new Map<Stage, Resource<Outcome>>();
  readonly positives = signal<Hit[]>([]);
  readonly negative = signal<Hit>();
  /** The object under the pointer, which lights up in every column. */
  readonly pointedAt = signal<string>();

  constructor(
    /** The collection's resource name. */
    readonly collection: string,
    readonly layout: Layout,
    readonly controls: Controls,
  ) {
    this.path = `/v1beta/${collection}/dataObjects:batchSearch`;
    this.requests = requestsOf(layout, controls);
    for (const stage of STAGES) {
      if (this.requests[stage]) this.stages.set(stage, new Resource(() => this.read(stage)));
    }
  }

  /** One stage after another, so that none slows the one that is being timed. */
  async run(isWanted: () => boolean): Promise<void> {
    for (const outcome of this.stages.values()) if (isWanted()) await outcome.load();
  }

  /** What an application would show: the reranked list, or the fused one if there is none. */
  shown(): Hit[] {
    const [fused, reranked] = [this.stages.get("fused"), this.stages.get("reranked")];
    return (reranked?.error.value ? fused : reranked)?.data.value?.hits ?? [];
  }

  togglePositive(hit: Hit): void {
    const others = this.positives.value.filter(({ id }) => id !== hit.id);
    const wasMarked = others.length < this.positives.value.length;
    this.positives.value = wasMarked ? others : [...others, hit];
    if (this.negative.value?.id === hit.id) this.negative.value = undefined;
  }

  toggleNegative(hit: Hit): void {
    this.negative.value = this.negative.value?.id === hit.id ? undefined : hit;
    this.positives.value = this.positives.value.filter(({ id }) => id !== hit.id);
  }

  private async read(stage: Stage): Promise<Outcome> {
    const response = await send("POST", this.path, this.requests[stage]);
    const [list] = ((await response.json()) as BatchResults).results ?? [];
    const timing = response.headers.get("Server-Timing") ?? "";
    const steps = [...timing.matchAll(/([a-z]+)\d*;dur=([\d.]+)/g)];
    return {
      hits: list?.results?.map((result) => this.hitOf(result)) ?? [],
      warnings: list?.searchResponseMetadata?.warnings?.map((each) => each.message ?? "") ?? [],
      milliseconds: steps
        .filter(([, name = ""]) => STEPS[stage].includes(name))
        .reduce((sum, step) => sum + Number(step[2]), 0),
    };
  }

  private hitOf({ dataObject, distance = 0, searchResultMetadata: signals }: SearchResult): Hit {
    const id = lastSegment(dataObject?.name ?? "");
    const title = fill(this.controls.title_template, dataObject?.data);
    const content = fill(this.controls.content_template, dataObject?.data);
    const text = content.startsWith(title) ? content : `${title}\n${content}`.trim();
    const stages = [...this.stages.keys()];
    const before: Hit["before"] = { fused: signals?.rrfRankerResult?.rank };
    for (const { searchIndex = 0, rank } of signals?.searchDistances ?? []) {
      before[stages[searchIndex] ?? "text"] = rank;
    }
    return { id, title, content, text: text || id, score: distance, before };
  }
}
