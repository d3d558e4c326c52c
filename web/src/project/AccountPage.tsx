// The signed-in account, and its password.

import { send } from "../api/http";
import { session } from "../api/session";
import { t } from "../language";
import { api } from "../shell/router";
import { Field, Form, type Values } from "../widgets/Form";
import { Page, Section } from "../widgets/Page";
import { toast } from "../widgets/Toast";

async function setPassword({ password, again }: Values, form: HTMLFormElement): Promise<void> {
  if (password !== again) throw new Error(t("The two passwords differ."));
  await send("PUT", api("/account/password"), { password });
  form.reset();
  toast(t("The password is set."));
}

export function AccountPage() {
  const secret = { type: "password", autocomplete: "new-password", required: true } as const;
  return (
    <Page title={t("Your account")}>
      <Section
        title={t("Password")}
        about={t("With one, you can sign in without a link. Setting it ends your other sessions.")}
      >
        <div class="narrow">
          <Form submit={t("Set password")} action={setPassword}>
            <Field
              label={t("Account")}
              autocomplete="username"
              value={session.value?.account}
              readOnly
            />
            <Field label={t("New password")} name="password" {...secret} />
            <Field label={t("Type it again")} name="again" {...secret} />
          </Form>
        </div>
      </Section>
    </Page>
  );
}
