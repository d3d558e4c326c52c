// Light or dark: the system's choice, until the person makes their own.

const STORED = "rankloop.theme";
const root = document.documentElement;

root.dataset.theme = localStorage.getItem(STORED) ?? "";

export function switchTheme(): void {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const other = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  root.dataset.theme = other === system ? "" : other;
  localStorage.setItem(STORED, root.dataset.theme);
}
