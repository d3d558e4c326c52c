// A failed call, whichever of the API's error envelopes it came in, and its words for people.

import { type Phrase, t } from "../language";

interface Detail {
  code: string;
  message: string;
  rank?: number;
  retry_after_seconds?: number;
}

interface Envelope {
  detail?: Detail | { loc: (string | number)[]; msg: string }[];
  error?: { status: string; message: string };
}

const WORDS: Record<string, Phrase> = {
  unreachable: "The server can't be reached. Check the connection and try again.",
  service_unavailable: "A service is down. It is safe to try again.",
  unauthenticated: "Your session had ended. Try again.",
  forbidden: "This account may not do that.",
  already_exists: "That name is taken.",
  project_not_found: "You have no such project.",
  retrieval_dataset_not_found: "You have no such dataset.",
  retrieval_event_not_found: "This search is not in the dataset. It may have been erased.",
  retrieval_model_not_found: "The project has no such model.",
  training_pair_not_found: "This pair is not in the dataset. It may have been deleted.",
  retrieval_feedback_unavailable: "Search feedback is switched off for this project.",
  revision_conflict: "This was changed elsewhere since you opened it.",
  retrieval_event_not_promotable: "This search has already been decided.",
  retrieval_feedback_label_conflict: "Label conflict: the negative is a positive for this query.",
  retrieval_feedback_positive_conflict:
    "Label conflict: a positive is already a negative for this query.",
  embedding_example_conflict: "The negative is the query itself, or an equal pair exists.",
  embedding_dataset_capacity_exceeded: "The dataset holds as many pairs as it may.",
  tag_limit_reached: "The pair or the project holds as many tags as it may.",
  retrieval_payload_too_large: "That is more than the server takes in one request.",
  retrieval_dataset_quota_exceeded: "The dataset is full. Erase old searches to make room.",
  retrieval_ingest_rate_limited: "Too many searches were reported. Try again in {seconds} s.",
  sign_in_rate_limited: "Too many tries. Try again in {seconds} s.",
};

export class Refusal extends Error {
  readonly code: string;
  readonly rank: number | undefined;

  constructor({ code, message, rank, retry_after_seconds: seconds = 60 }: Detail) {
    const words = WORDS[code];
    super(words ? t(words, { seconds }) : message);
    this.code = code;
    this.rank = rank;
  }

  static of(error: unknown): Refusal {
    if (error instanceof Refusal) return error;
    return new Refusal({ code: "", message: error instanceof Error ? error.message : `${error}` });
  }

  static async from(response: Response): Promise<Refusal> {
    // A proxy in front of the gateway may answer with a page of its own.
    const { detail, error }: Envelope = await response.json().catch(() => ({}));
    if (error) return new Refusal({ code: error.status, message: error.message });
    if (!Array.isArray(detail)) {
      const code = response.status >= 502 ? "service_unavailable" : "";
      return new Refusal(detail ?? { code, message: `HTTP ${response.status}` });
    }
    const problems = detail.map(({ loc, msg }) => `${loc.slice(1).join(".") || loc[0]}: ${msg}`);
    return new Refusal({ code: "invalid_request", message: problems.join("; ") });
  }
}
