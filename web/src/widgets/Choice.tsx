// A checkbox or radio button with its label, and the key that does the same.

import type { ComponentProps } from "preact";

export function Key({ name }: { name: string | undefined }) {
  // biome-ignore lint/a11y/noAriaHiddenOnFocusable: `aria-keyshortcuts` says it on the control.
  return name ? <kbd aria-hidden="true">{name}</kbd> : null;
}

type Props = { label: string; look: string; shortcut?: string } & ComponentProps<"input">;

export function Choice({ label, look, shortcut, ...input }: Props) {
  return (
    <span class={`choice ${look}`}>
      <label>
        <input aria-keyshortcuts={shortcut} {...input} />
        {label}
      </label>
      <Key name={shortcut} />
    </span>
  );
}
