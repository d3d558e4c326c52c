// Modal dialogs, and the button that opens a form in one.

import { useSignal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { t } from "../language";
import { Form, type FormProps } from "./Form";
import { Icon } from "./Icon";

export function Dialog(props: { title: string; close: () => void; children: ComponentChildren }) {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const opener = document.activeElement;
    dialog.current?.showModal();
    // Only once the dialog is gone can what was behind it take the focus.
    return () => queueMicrotask(() => opener instanceof HTMLElement && opener.focus());
  }, []);
  // A file field's `cancel` bubbles, and means only that no file was chosen.
  const cancel = ({ target }: Event) => target === dialog.current && props.close();
  return (
    <dialog ref={dialog} aria-labelledby={id} onCancel={cancel} onClose={props.close}>
      <div class="stack">
        <h2 id={id}>{props.title}</h2>
        {props.children}
      </div>
      <button type="button" class="quiet close" onClick={props.close}>
        <Icon name="close" label={t("Close")} />
      </button>
    </dialog>
  );
}

interface Opener {
  label: string;
  title?: string;
  look?: string;
}

export function DialogButton(
  props: Opener & { children: (close: () => void) => ComponentChildren },
) {
  const isOpen = useSignal(false);
  const show = (open: boolean) => () => {
    isOpen.value = open;
  };
  return (
    <>
      <button type="button" class={props.look} aria-haspopup="dialog" onClick={show(true)}>
        {props.label}
      </button>
      {isOpen.value && (
        <Dialog title={props.title ?? props.label} close={show(false)}>
          {props.children(show(false))}
        </Dialog>
      )}
    </>
  );
}

/** The dialog closes when the action succeeds. With no fields, it asks for a confirmation. */
export function FormButton({ label, title, look, action, ...form }: Opener & FormProps) {
  return (
    <DialogButton {...{ label, title, look }}>
      {(close) => (
        <Form {...form} cancel={close} action={(...given) => action(...given).then(close)} />
      )}
    </DialogButton>
  );
}
