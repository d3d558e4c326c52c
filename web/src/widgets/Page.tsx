// The frame of a page, and of a section on it.

import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";

interface Props {
  title: string;
  about?: string;
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · rankloop`;
  }, [title]);
}

export function Page({ title, about, actions, children, wide }: Props & { wide?: boolean }) {
  useTitle(title);
  return (
    <main class={wide ? "page wide" : "page"}>
      <div class="heading">
        <div>
          <h1>{title}</h1>
          {about && <p class="hint">{about}</p>}
        </div>
        <div class="row">{actions}</div>
      </div>
      {children}
    </main>
  );
}

export function Section({ title, about, actions, children }: Props) {
  return (
    <section class="card stack">
      <div class="heading">
        <div>
          <h2>{title}</h2>
          {about && <p class="hint">{about}</p>}
        </div>
        <div class="row">{actions}</div>
      </div>
      {children}
    </section>
  );
}
