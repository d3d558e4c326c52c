// Where a collection keeps what is searched, and the text that an object gives.
// The command line reads a collection the same way, so both report the same texts.

import type { Collection } from "../api/types";

export interface Layout {
  textFields: string[];
  /** A field with automatic embeddings, if there is one, and the model that fills it. */
  vectorField?: string;
  model?: string;
  titleTemplate: string;
  contentTemplate: string;
}

interface Schema {
  type?: string | string[];
  items?: Schema;
  properties?: Record<string, Schema>;
}

const PLACEHOLDER = /\{\{?\s*([^{}]+?)\s*\}\}?/g;
const TITLE_NAMES = /^(title|name|headline|subject|question|t[ií]tulo|nome)$/i;

function stringPaths(node: Schema | undefined, path = ""): string[] {
  if (!node) return [];
  const children = Object.keys(node.properties ?? {}).sort();
  return [
    ...(path && [node.type].flat().includes("string") ? [path] : []),
    ...stringPaths(node.items, path),
    ...children.flatMap((name) =>
      stringPaths(node.properties?.[name], path ? `${path}.${name}` : name),
    ),
  ];
}

export function layoutOf({ dataSchema, schema, vectorSchema = {}, labels }: Collection): Layout {
  const configOf = (name = "") => vectorSchema[name]?.denseVector?.vertexEmbeddingConfig;
  const vectorField = ["embedding", ...Object.keys(vectorSchema).sort()].find(configOf);
  const { textTemplate = "", modelId } = configOf(vectorField) ?? {};
  const strings = stringPaths(dataSchema ?? schema);
  const named = new Set(Array.from(textTemplate.matchAll(PLACEHOLDER), (match) => match[1] ?? ""));
  const embedded = [...named].filter((path) => strings.includes(path));
  const textFields = embedded.length ? embedded : strings;
  const title = textFields.find((path) => textFields.length > 1 && TITLE_NAMES.test(path));
  return {
    textFields,
    vectorField,
    model: labels?.[`served-model.${vectorField}`] ?? modelId,
    titleTemplate: title ? `{${title}}` : "",
    contentTemplate: textFields.flatMap((path) => (path === title ? [] : `{${path}}`)).join(" "),
  };
}

function textAt(value: unknown, path: string[]): string {
  if (Array.isArray(value)) return value.flatMap((item) => textAt(item, path) || []).join(" ");
  const [name, ...rest] = path;
  if (value === null || value === undefined) return "";
  if (typeof value !== "object") return name === undefined ? `${value}` : "";
  return name === undefined ? "" : textAt((value as Record<string, unknown>)[name], rest);
}

export function fill(template: string, data: unknown): string {
  return template.replace(PLACEHOLDER, (_, path: string) => textAt(data, path.split("."))).trim();
}
