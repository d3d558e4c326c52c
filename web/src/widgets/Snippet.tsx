// Text to copy, such as a command or a key.

import { t } from "../language";
import { toast } from "./Toast";

export async function copy(text: string): Promise<void> {
  try {
    await navigator.clipboard.writeText(text);
    toast(t("Copied."));
  } catch {
    // Browsers keep the clipboard from pages that came over plain HTTP from another machine.
    toast(t("The browser would not copy it. Select the text and copy it yourself."));
  }
}

/** A `curl` call that posts `body`, whatever it holds, with the key of the shell's environment. */
export function curl(path: string, body: object): string {
  const quoted = (text: string) => `'${text.replaceAll("'", "'\\''")}'`;
  return [
    `curl ${quoted(location.origin + path)}`,
    '-H "Authorization: Bearer $RANKLOOP_API_KEY"',
    "-H 'Content-Type: application/json'",
    `-d ${quoted(JSON.stringify(body, null, 2))}`,
  ].join(" \\\n  ");
}

export function Snippet({ text }: { text: string }) {
  return (
    <div class="snippet">
      <pre>{text}</pre>
      <button type="button" onClick={() => copy(text)}>
        {t("Copy")}
      </button>
    </div>
  );
}
