// A table whose rows become cards on a narrow screen.

import type { ComponentChildren } from "preact";
import { t } from "../language";
import { formatMoment } from "../language/formats";

/** Each row ends with one more cell than there are `columns`, for its buttons. */
export function Table(props: { columns: string[]; look?: string; children: ComponentChildren }) {
  return (
    <table class={props.look}>
      <thead>
        <tr>
          {props.columns.map((name) => (
            <th key={name} scope="col">
              {name}
            </th>
          ))}
          <th scope="col">
            <span class="unseen">{t("Actions")}</span>
          </th>
        </tr>
      </thead>
      <tbody>{props.children}</tbody>
    </table>
  );
}

export function Time({ at }: { at: string | undefined }) {
  return at ? <time dateTime={at}>{formatMoment(at)}</time> : null;
}
