// What stands in for content that is loading, missing or failed.

import type { ComponentChildren } from "preact";
import { useEffect, useRef } from "preact/hooks";
import type { Pager } from "../api/pager";
import type { Resource } from "../api/resource";
import { t } from "../language";

type Children = { children?: ComponentChildren };

export function Notice({ tone, children }: Children & { tone: "error" | "warning" | "done" }) {
  return (
    <div class={`notice ${tone}`} role={tone === "done" ? "status" : "alert"}>
      {children}
    </div>
  );
}

export function Loading() {
  return (
    <p class="loading" role="status">
      {t("Loading…")}
    </p>
  );
}

export function Failed({ error, retry }: { error: Error; retry: () => void }) {
  return (
    <Notice tone="error">
      <span>{error.message}</span>
      <button type="button" onClick={retry}>
        {t("Try again")}
      </button>
    </Notice>
  );
}

export function Empty({ title, children }: Children & { title: string }) {
  return (
    <div class="empty">
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function Loaded<Value>(props: {
  from: Resource<Value>;
  children: (value: Value) => ComponentChildren;
}) {
  const { data, error, load } = props.from;
  if (error.value) return <Failed error={error.value} retry={load} />;
  return data.value === undefined ? <Loading /> : props.children(data.value);
}

/** The end of a list, which reads the next page as it comes into sight. */
export function ListEnd<Item>({ pager }: { pager: Pager<Item> }) {
  if (pager.error.value) return <Failed error={pager.error.value} retry={pager.more} />;
  if (pager.total.value === undefined) return <Loading />;
  // A new button for each page, since one that stays in sight would not be reported again.
  return pager.hasMore.value ? <More key={pager.items.value.length} read={pager.more} /> : null;
}

function More({ read }: { read: () => void }) {
  const button = useRef<HTMLButtonElement>(null);
  useEffect(() => {
    const observer = new IntersectionObserver((seen) => seen.at(-1)?.isIntersecting && read());
    if (button.current) observer.observe(button.current);
    return () => observer.disconnect();
  }, [read]);
  return (
    <button type="button" class="quiet more" ref={button} onClick={read}>
      {t("Load more")}
    </button>
  );
}
