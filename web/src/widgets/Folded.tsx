// A user's text, as typed and in its own direction, folded if it is long.

import { useSignal } from "@preact/signals";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { t } from "../language";
import type { Highlighter } from "./highlight";

// More than any fold shows. Laying out the rest unseen would slow the step to the next search.
const FOLDED_LENGTH = 2000;
// A first guess, before the text is measured. When it is right, one layout is enough.
const USUAL_FOLD = 400;

export function Folded({ text, highlight }: { text: string; highlight?: Highlighter }) {
  const box = useRef<HTMLParagraphElement>(null);
  const isOpen = useSignal(false);
  const overflows = useSignal(text.length > USUAL_FOLD);
  const shown = isOpen.value ? text : text.slice(0, FOLDED_LENGTH);
  const content = useMemo(() => highlight?.(shown) ?? shown, [shown, highlight]);

  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => {
      if (entry) overflows.value = entry.target.scrollHeight > entry.target.clientHeight + 2;
    });
    if (box.current) observer.observe(box.current);
    return () => observer.disconnect();
  }, [text]);

  return (
    <div>
      <p ref={box} dir="auto" class={isOpen.value ? "typed" : "typed folded"}>
        {content}
      </p>
      {(isOpen.value || overflows.value || shown !== text) && (
        <button
          type="button"
          class="link unfold"
          aria-expanded={isOpen.value}
          onClick={() => {
            isOpen.value = !isOpen.value;
          }}
        >
          {isOpen.value ? t("Show less") : t("Show more")}
        </button>
      )}
    </div>
  );
}
