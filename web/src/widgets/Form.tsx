// Forms, their labelled fields, and the state of the call that they make.

import { useSignal } from "@preact/signals";
import type { ComponentChildren, ComponentProps } from "preact";
import { useEffect, useId, useLayoutEffect, useRef } from "preact/hooks";
import { Refusal } from "../api/refusal";
import { t } from "../language";
import { Notice } from "./States";

export type Values = Record<string, string | undefined>;

export const valuesOf = (form: HTMLFormElement) => Object.fromEntries(new FormData(form)) as Values;

/** Runs one call at a time, and keeps its refusal. */
export function useAction() {
  const busy = useSignal(false);
  const error = useSignal<Refusal>();
  async function run(action: () => Promise<unknown>): Promise<void> {
    if (busy.value) return;
    busy.value = true;
    error.value = undefined;
    try {
      await action();
    } catch (cause) {
      error.value = Refusal.of(cause);
    }
    busy.value = false;
  }
  return { busy, error, run };
}

export interface FormProps {
  submit: string;
  action: (values: Values, form: HTMLFormElement) => Promise<unknown>;
  cancel?: () => void;
  danger?: boolean;
  children?: ComponentChildren;
}

export function Form({ submit, action, cancel, danger, children }: FormProps) {
  const { busy, error, run } = useAction();
  return (
    <form
      class="stack"
      onSubmit={(event) => {
        event.preventDefault();
        const form = event.currentTarget;
        run(() => action(valuesOf(form), form));
      }}
    >
      {children}
      {error.value && <Notice tone="error">{error.value.message}</Notice>}
      <div class="row buttons">
        {cancel && (
          <button type="button" onClick={cancel}>
            {t("Cancel")}
          </button>
        )}
        <button type="submit" class={danger ? "danger" : "primary"} aria-busy={busy.value}>
          {submit}
        </button>
      </div>
    </form>
  );
}

interface Labelling {
  label: string;
  hint?: string;
}

type Tie = { id: string; "aria-describedby": string | undefined };

function Labelled(props: Labelling & { children: (tie: Tie) => ComponentChildren }) {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{props.label}</label>
      {props.children({ id, "aria-describedby": props.hint && `${id}-hint` })}
      {props.hint && (
        <p class="hint" id={`${id}-hint`}>
          {props.hint}
        </p>
      )}
    </div>
  );
}

/** Puts a value into a field whenever it changes, and in between leaves the field to the person. */
function useShown<Control extends { value: string }>(shown: string | undefined, version = 0) {
  const control = useRef<Control>(null);
  useLayoutEffect(() => {
    if (control.current && shown !== undefined && control.current.value !== shown)
      control.current.value = shown;
  }, [shown, version]);
  return control;
}

type FieldProps = Labelling & { shown?: string } & ComponentProps<"input">;

export function Field({ label, hint, shown, ...input }: FieldProps) {
  const ref = useShown<HTMLInputElement>(shown);
  return (
    <Labelled {...{ label, hint }}>{(tie) => <input ref={ref} {...tie} {...input} />}</Labelled>
  );
}

export function TextArea({ label, hint, ...area }: Labelling & ComponentProps<"textarea">) {
  return (
    <Labelled {...{ label, hint }}>
      {(tie) => <textarea dir="auto" rows={2} {...tie} {...area} />}
    </Labelled>
  );
}

interface SelectProps extends Labelling {
  options: (readonly [value: string, name: string])[];
  name?: string;
  shown?: string;
  pick?: (value: string) => void;
}

export function Select({ label, hint, options, name, shown, pick }: SelectProps) {
  const ref = useShown<HTMLSelectElement>(shown, options.length);
  return (
    <Labelled {...{ label, hint }}>
      {(tie) => (
        <select {...tie} {...{ ref, name }} onChange={(event) => pick?.(event.currentTarget.value)}>
          {options.map(([value, text]) => (
            <option key={value} value={value}>
              {text}
            </option>
          ))}
        </select>
      )}
    </Labelled>
  );
}

const TYPING_PAUSE_MS = 200;

/** A filter that applies once the typing pauses or ends. */
export function SearchBox(props: { label: string; value: string; apply: (text: string) => void }) {
  const { label, value } = props;
  const input = useRef<HTMLInputElement>(null);
  const timer = useRef<number | undefined>(undefined);
  const latest = useRef(props);
  latest.current = props;
  useEffect(() => {
    if (input.current && timer.current === undefined) input.current.value = value;
  }, [value]);
  useEffect(() => () => clearTimeout(timer.current), []);
  function apply(): void {
    if (timer.current === undefined) return;
    clearTimeout(timer.current);
    timer.current = undefined;
    latest.current.apply(input.current?.value ?? "");
  }
  return (
    <input
      type="search"
      dir="auto"
      ref={input}
      aria-label={label}
      placeholder={label}
      onChange={apply}
      onInput={() => {
        clearTimeout(timer.current);
        timer.current = setTimeout(apply, TYPING_PAUSE_MS);
      }}
    />
  );
}
