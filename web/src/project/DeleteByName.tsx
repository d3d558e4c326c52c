// Deletes something large, once its name has been typed.

import { t } from "../language";
import { FormButton } from "../widgets/Dialog";
import { Field } from "../widgets/Form";

export function DeleteByName(props: { label: string; name: string; remove: () => Promise<void> }) {
  const { label, name, remove } = props;
  const plain = (text = "") => text.normalize("NFC").replace(/\s/g, "");
  return (
    <FormButton
      label={label}
      look="warned"
      title={t("Delete {name}?", { name })}
      submit={t("Delete")}
      danger
      action={async ({ typed }) => {
        if (plain(typed) !== plain(name)) throw new Error(t("That is not its name."));
        await remove();
      }}
    >
      <p>{t("All that it holds is deleted. This can't be undone.")}</p>
      <Field label={t("Type its name to confirm")} name="typed" autocomplete="off" required />
    </FormButton>
  );
}
