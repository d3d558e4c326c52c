// Short names for the API's messages. `npm run types` derives them from the OpenAPI document.

import type { components } from "./schema.gen";

type Schemas = components["schemas"];

export type Project = Schemas["ingest.Project"];
export type ProjectResponse = Schemas["ingest.ProjectResponse"];
export type Dataset = Schemas["ingest.Dataset"];
export type Model = Schemas["ingest.Model"];
export type Key = Schemas["ingest.Key"];
export type Session = Schemas["ingest.Session"];
export type Receipt = Schemas["ingest.Receipt"];
export type Result = Required<Pick<Schemas["ingest.Result"], "rank">> & Schemas["ingest.Result"];

export type EventSummary = Schemas["review.EventSummary"];
export type Settings = Required<Schemas["review.Settings"]>;
export type Promotion = Schemas["review.Promotion"];
export type Pair = Schemas["review.Pair"];
export type Tag = Schemas["review.TagList.Tag"];
export type ImportReport = Schemas["review.ImportReport"];
export type Erasure = Schemas["review.Erasure"];
export type Promoted = Schemas["review.Promoted"];

export type ReviewedEvent = Omit<Schemas["review.ReviewedEvent"], "results"> & {
  results: Result[];
};

/** The event's decision, if that was a promotion. */
export function promoted(event: ReviewedEvent | undefined): Promoted | undefined {
  return event?.decision && "example_ids" in event.decision ? event.decision : undefined;
}

export type RankingSettings = Required<Schemas["ranking.RankingSettings"]>;
export type RankingUsage = Schemas["ranking.RankingUsage"];
export type Collection = Schemas["search.Collection"];
export type CollectionList = Schemas["search.ListCollectionsResponse"];
export type BatchSearch = Schemas["search.BatchSearchDataObjectsRequest"];
export type BatchResults = Schemas["search.BatchSearchDataObjectsResponse"];
export type SearchResult = Schemas["search.SearchResult"];

export interface Page<Item> {
  data: Item[];
  next_cursor: string | null;
  total_count: number;
}
