// Finds the stored pair that a refused label conflicts with, and links to it.

import { getAll } from "../api/http";
import type { Refusal } from "../api/refusal";
import type { Pair } from "../api/types";
import { t } from "../language";
import { api, href } from "../shell/router";
import { Notice } from "../widgets/States";

/** The address of a pair. */
export type Obstacle = string;

interface Attempt {
  anchor: string;
  positive: string;
  negative?: string;
  /** The pair that is being edited, which can't be in its own way. */
  id?: number;
}

const OPPOSITES: Record<string, ["positive" | "negative", "positive" | "negative"]> = {
  retrieval_feedback_label_conflict: ["negative", "positive"],
  retrieval_feedback_positive_conflict: ["positive", "negative"],
};

/** There is none if the attempt conflicts with itself, or was refused for another reason. */
export async function pairInTheWay(
  dataset: string,
  refusal: Refusal,
  attempt: Attempt,
): Promise<Obstacle | undefined> {
  const sides = OPPOSITES[refusal.code];
  if (!sides) return undefined;
  const [tried, stored] = sides;
  const text = attempt[tried]?.normalize("NFC");
  // The refusal is worth showing even if the link can't be had.
  const pairs = await getAll<Pair>(api(`${dataset}/training-pairs`), {
    anchor: attempt.anchor,
  }).catch(() => []);
  const pair = pairs.find((each) => each.id !== attempt.id && each[stored] === text);
  return pair && href(`${dataset}/pairs/${pair.id}`);
}

export function ObstacleLink({ obstacle }: { obstacle: Obstacle | undefined }) {
  return obstacle ? <a href={obstacle}>{t("Open the pair in the way")}</a> : null;
}

export function PairRefusal({ error, obstacle }: { error: Error; obstacle: Obstacle | undefined }) {
  return (
    <Notice tone="error">
      <span>
        {error.message} <ObstacleLink obstacle={obstacle} />
      </span>
    </Notice>
  );
}
