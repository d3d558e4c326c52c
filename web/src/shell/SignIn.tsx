// Signing in, by password or by a one-time link. The address stays, so its view follows.

import { useSignal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import { call, SESSIONS } from "../api/http";
import { Refusal } from "../api/refusal";
import { expired, keepSession, session } from "../api/session";
import type { Session } from "../api/types";
import { t } from "../language";
import { Field, Form } from "../widgets/Form";
import { useTitle } from "../widgets/Page";
import { Loading, Notice } from "../widgets/States";
import { href, rewrite, route } from "./router";

// A link replaces the address, so the view that was asked for is noted beside it.
const WANTED = "rankloop.wanted";

function leave(): void {
  if (route.peek().page === "sign-in") rewrite(sessionStorage.getItem(WANTED) || href("/"));
  sessionStorage.removeItem(WANTED);
}

async function signIn(proof: object, ifWrong: string): Promise<void> {
  try {
    keepSession(await call<Session>("POST", SESSIONS, proof));
  } catch (error) {
    throw Refusal.of(error).code === "unauthenticated" ? new Error(ifWrong) : error;
  }
  leave();
}

export function SignIn() {
  const { page, query, visit } = route.value;
  const { token } = query;
  const linkError = useSignal("");
  useTitle(t("Sign in"));

  useEffect(() => {
    if (page !== "sign-in") sessionStorage.setItem(WANTED, location.hash);
    else if (token) {
      signIn({ token }, t("This link has been used or has expired.")).catch((error) => {
        linkError.value = error.message;
        rewrite(href("/sign-in"));
      });
    } else if (session.peek()) leave();
  }, [page, token, visit]);

  return (
    <main class="sign-in">
      <p class="brand">
        <img src="/icon.svg" alt="" />
        rankloop
      </p>
      <div class="card stack">
        <h1>{t("Sign in")}</h1>
        {linkError.value && <Notice tone="error">{linkError.value}</Notice>}
        {expired.value && (
          <Notice tone="warning">{t("Your session has expired. Sign in to go on.")}</Notice>
        )}
        {page === "sign-in" && token ? (
          <Loading />
        ) : (
          <Form
            submit={t("Sign in")}
            action={({ account = "", password }) =>
              signIn({ account: account.trim(), password }, t("Wrong account or password."))
            }
          >
            <Field
              label={t("Account")}
              name="account"
              autocomplete="username"
              autocapitalize="none"
              required
              autofocus
            />
            <Field
              label={t("Password")}
              name="password"
              type="password"
              autocomplete="current-password"
              required
            />
          </Form>
        )}
      </div>
      <p class="hint">
        {t("First time here? Open the link that this command printed:")} <code>rankloop up</code>
      </p>
    </main>
  );
}
