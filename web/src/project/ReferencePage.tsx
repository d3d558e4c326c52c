// The API reference, drawn from the OpenAPI document that the gateway serves.

import { useSignal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { get } from "../api/http";
import { useResource } from "../api/resource";
import { t } from "../language";
import { api, href, rewrite, route } from "../shell/router";
import { SearchBox } from "../widgets/Form";
import { Page, Section } from "../widgets/Page";
import { Empty, Loaded } from "../widgets/States";

interface Schema {
  $ref?: string;
  type?: string | string[];
  description?: string;
  enum?: unknown[];
  anyOf?: Schema[];
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
}

type Body = { content?: Record<string, { schema?: Schema }> };

interface Operation {
  tags: string[];
  description: string;
  "x-scope": string;
  "x-grpc-method": string;
  parameters: { name: string; in: string; required?: boolean; schema: Schema }[];
  requestBody?: Body;
  responses: Record<string, Body>;
}

interface OpenApi {
  tags: { name: string; description: string }[];
  paths: Record<string, Record<string, Operation>>;
  components: { schemas: Record<string, Schema> };
}

const DOCUMENT = api("/openapi.json");

export function ReferencePage() {
  const described = useResource("", () => get<OpenApi>(DOCUMENT));
  const { q = "" } = route.value.query;
  return (
    <Page
      title={t("API reference")}
      about={t("Every route is also a gRPC method. Send a key as Authorization: Bearer.")}
      actions={
        <a class="button primary" href={DOCUMENT} download="openapi.json">
          {t("Download OpenAPI")}
        </a>
      }
    >
      <SearchBox
        label={t("Search routes")}
        value={q}
        apply={(text) => rewrite(href("/reference", { q: text }))}
      />
      <Loaded from={described}>{(spec) => <Services spec={spec} q={q.toLowerCase()} />}</Loaded>
    </Page>
  );
}

function Services({ spec, q }: { spec: OpenApi; q: string }) {
  const routes = Object.entries(spec.paths)
    .flatMap(([path, verbs]) => Object.entries(verbs).map(([verb, it]) => ({ path, verb, it })))
    .filter(({ path, verb, it }) => `${verb} ${path} ${it.description}`.toLowerCase().includes(q));
  if (!routes.length) return <Empty title={t("No route matches.")} />;
  return (
    <div class="reference stack" lang="en">
      {spec.tags.map(({ name, description }) => {
        const own = routes.filter(({ it }) => it.tags.includes(name));
        return own.length === 0 ? null : (
          <Section key={name} title={name} about={description.replaceAll("`", "")}>
            <div>
              {own.map(({ path, verb, it }) => (
                <Fold
                  key={`${verb} ${path}`}
                  summary={
                    <>
                      <span class={`badge verb ${verb}`}>{verb.toUpperCase()}</span>
                      <code>{path}</code>
                    </>
                  }
                >
                  {() => <Route spec={spec} operation={it} />}
                </Fold>
              ))}
            </div>
          </Section>
        );
      })}
    </div>
  );
}

/** Its content is drawn only while it is open, since a message may hold itself. */
function Fold(props: { summary: ComponentChildren; children: () => ComponentChildren }) {
  const isOpen = useSignal(false);
  return (
    <details
      onToggle={(event) => {
        isOpen.value = event.currentTarget.open;
      }}
    >
      <summary>{props.summary}</summary>
      {isOpen.value && props.children()}
    </details>
  );
}

function Prose({ text = "" }: { text?: string }) {
  const parts = text.split("`").map((part, n) => (n % 2 ? <code key={part}>{part}</code> : part));
  return <p>{parts}</p>;
}

function Route({ spec, operation }: { spec: OpenApi; operation: Operation }) {
  const schemaOf = (body?: Body) => body?.content?.["application/json"]?.schema;
  const inQuery = operation.parameters.filter((parameter) => parameter.in === "query");
  const statuses = Object.keys(operation.responses).filter((status) => status.startsWith("2"));
  const query: Schema = {
    properties: Object.fromEntries(inQuery.map(({ name, schema }) => [name, schema])),
    required: inQuery.filter(({ required }) => required).map(({ name }) => name),
  };
  const parts = [
    [t("Query parameters"), inQuery.length ? query : undefined],
    [t("Request body"), schemaOf(operation.requestBody)],
    [`${t("Answer")} ${statuses.join(", ")}`, schemaOf(operation.responses[statuses[0] ?? ""])],
  ] as const;
  return (
    <div class="stack route">
      <Prose text={operation.description} />
      <p class="facts">
        <span>{`${t("Scope")}: ${operation["x-scope"]}`}</span>
        <code>{operation["x-grpc-method"]}</code>
      </p>
      {parts.map(
        ([title, schema]) =>
          schema && (
            <div key={title}>
              <h3 class="caption">{title}</h3>
              <Fields spec={spec} schema={schema} />
            </div>
          ),
      )}
    </div>
  );
}

/** The schema behind a reference, a list or a value that may be null. */
function innermost(spec: OpenApi, schema: Schema): Schema {
  const named = spec.components.schemas[schema.$ref?.split("/").at(-1) ?? ""];
  const inner = named ?? schema.items ?? schema.anyOf?.[0];
  return inner ? innermost(spec, inner) : schema;
}

function typeName({ items, anyOf, enum: values, type, $ref }: Schema): string {
  if (items) return `${typeName(items)}[]`;
  const choices = anyOf?.map(typeName) ?? values ?? [type ?? ($ref ? "object" : "any")].flat();
  return choices.join(" | ");
}

function Fields({ spec, schema }: { spec: OpenApi; schema: Schema }) {
  const { properties = {}, required = [] } = innermost(spec, schema);
  return (
    <ul class="fields">
      {Object.entries(properties).map(([name, field]) => (
        <li key={name}>
          <code>{name}</code>{" "}
          <span class="hint">
            {typeName(field)}
            {required.includes(name) && `, ${t("required")}`}
          </span>
          <Prose text={field.description} />
          {innermost(spec, field).properties && (
            <Fold summary={t("Fields")}>{() => <Fields spec={spec} schema={field} />}</Fold>
          )}
        </li>
      ))}
    </ul>
  );
}
