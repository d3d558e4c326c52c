// Saves an export as a file. A plain link can't, since it would not send the session's secret.

import { t } from "../language";
import { send } from "./http";

/** Gives the answer's headers, which count what the file holds. */
export async function download(path: string): Promise<Headers> {
  const response = await send("GET", path);
  const { headers } = response;
  const file = await response.blob().catch(() => undefined);
  if (file?.size !== Number(headers.get("X-Total-Bytes"))) {
    throw new Error(t("The download was cut off. Try again."));
  }
  const link = document.createElement("a");
  link.href = URL.createObjectURL(file);
  link.download = headers.get("Content-Disposition")?.match(/filename="?([^";]+)/)?.[1] ?? "";
  link.click();
  URL.revokeObjectURL(link.href);
  return headers;
}
