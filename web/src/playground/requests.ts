// The Playground's controls, and the request that each stage of a search makes of them.

import type { BatchSearch } from "../api/types";
import { t } from "../language";
import type { Layout } from "./layout";

export const STAGES = ["text", "semantic", "fused", "reranked"] as const;
export type Stage = (typeof STAGES)[number];

export const RANKERS = {
  blend: "semantic-ranker-blend@latest",
  plain: "semantic-ranker-fast@latest",
};

export type Controls = ReturnType<typeof defaultControls>;

/** As the form's fields and the address hold them. */
export function defaultControls(layout: Layout) {
  return {
    q: "",
    ranker: "blend",
    text_weight: "1",
    semantic_weight: "1",
    top_n: "50",
    top_k: "10",
    title_template: layout.titleTemplate,
    content_template: layout.contentTemplate,
    filter: "",
  };
}

function parseFilter(text: string): Record<string, never> | undefined {
  try {
    return text.trim() ? JSON.parse(text) : undefined;
  } catch {
    throw new Error(t("The filter is not valid JSON."));
  }
}

/** A collection without text fields, or without automatic embeddings, lacks that stage. */
export function requestsOf(
  layout: Layout,
  controls: Controls,
): Partial<Record<Stage, BatchSearch>> {
  const { textFields: dataFieldNames, vectorField: searchField } = layout;
  const topN = Number(controls.top_n);
  const topK = Math.min(Number(controls.top_k), topN);
  const outputFields = { dataFields: ["*"] };
  const searchesWith = (more: object) => {
    const common = { searchText: controls.q, filter: parseFilter(controls.filter), ...more };
    return {
      text: dataFieldNames.length ? { textSearch: { ...common, dataFieldNames } } : undefined,
      semantic: searchField ? { semanticSearch: { ...common, searchField } } : undefined,
    };
  };
  const { text, semantic } = searchesWith({ topK, outputFields });
  const deep = searchesWith({ topK: topN });
  const weights = [text && controls.text_weight, semantic && controls.semantic_weight];
  const rrf = { weights: weights.filter((weight) => weight !== undefined).map(Number) };
  const vertexRanker = {
    model: controls.ranker === "plain" ? RANKERS.plain : RANKERS.blend,
    topN,
    textRecordSpec: {
      query: controls.q,
      titleTemplate: controls.title_template || undefined,
      contentTemplate: controls.content_template || undefined,
    },
  };
  const combined = (ranker: object): BatchSearch => ({
    searches: [deep.text, deep.semantic].filter((search) => search !== undefined),
    combine: { ranker, topK, outputFields },
    metadataOptions: { searchSignalsEnabled: true },
  });
  return {
    text: text && { searches: [text] },
    semantic: semantic && { searches: [semantic] },
    fused: combined({ rrf }),
    reranked: combined({ rrf, vertexRanker }),
  };
}
