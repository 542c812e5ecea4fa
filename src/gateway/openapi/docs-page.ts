import { escapeUTF8 as escapeHtml } from 'entities';
import { buildCurlCommand, type Endpoint } from './curl-example.ts';
import type { OpenApiDocument } from './document.ts';
import type { Schema } from './json-schema.ts';
import { renderField, renderFields, renderInlineMarkdown, renderTypeName } from './schema-html.ts';

const methodBadgeClasses: Record<string, string> = { GET: '', DELETE: 'red' };

const createSlug = (name: string): string => name.toLowerCase().replaceAll(' ', '-');
const renderList = <Item>(items: Item[], renderItem: (item: Item) => string): string =>
  items.map(renderItem).join('\n');

function renderRequest({ parameters, requestBody }: Endpoint): string {
  const renderParameters = (title: string, location: string): string => {
    const rows = renderList(
      parameters.filter((parameter) => parameter.in === location),
      ({ name, schema, description, required }) => renderField(name, { ...schema, description }, required, 'required'),
    );
    return rows ? `<h4>${title}</h4><dl>${rows}</dl>` : '';
  };
  const [mediaType, body] = Object.entries(requestBody?.content ?? {})[0] ?? [];
  return (
    renderParameters('Query', 'query') +
    renderParameters('Headers', 'header') +
    (body ? `<h4>Body <code>${mediaType}</code></h4>${renderFields(body.schema, 'required')}` : '')
  );
}

function renderResponseSchema(schema: Schema | undefined): string {
  if (!schema) return '';
  if (schema.$ref) return `See ${renderTypeName(schema)}.`;
  const fieldsHtml = renderFields(schema, 'optional');
  return fieldsHtml ? `<details><summary>Fields</summary>${fieldsHtml}</details>` : '';
}

function renderResponses({ responses }: Endpoint): string {
  let successRows = '';
  let errorRows = '';
  for (const [status, { description, content }] of Object.entries(responses)) {
    const isSuccess = Number(status) < 400;
    const row = `<div class="field status"><dt><span class="badge ${isSuccess ? '' : 'red'}">${status}</span></dt>
<dd>${renderInlineMarkdown(description)} ${renderResponseSchema(content?.['application/json']?.schema)}</dd></div>`;
    if (isSuccess) successRows += row;
    else errorRows += row;
  }
  const errorsHtml = errorRows ? `<details><summary>Errors</summary><dl>${errorRows}</dl></details>` : '';
  return `<h4>Responses</h4><dl>${successRows}</dl>${errorsHtml}`;
}

function renderEndpoint(endpoint: Endpoint): string {
  const { operationId, summary, description, method, path } = endpoint;
  const descriptionHtml = description ? `<p>${renderInlineMarkdown(description)}</p>` : '';
  return `<article class="card" id="${operationId}">
<h3>${escapeHtml(summary)}</h3>
<p class="route"><span class="badge ${methodBadgeClasses[method] ?? 'amber'}">${method}</span> <code>${path}</code></p>
${descriptionHtml}<pre>${escapeHtml(buildCurlCommand(endpoint))}</pre>
${renderRequest(endpoint)}${renderResponses(endpoint)}
</article>`;
}

/** Renders the OpenAPI document as a single HTML page without scripts. */
export function renderDocsPage({ info, tags, paths, components }: OpenApiDocument): string {
  const allEndpoints = Object.entries(paths).flatMap(([path, pathItem]) =>
    Object.entries(pathItem).map(([method, operation]): Endpoint => ({
      ...operation,
      method: method.toUpperCase(),
      path,
    })),
  );
  const sections = tags.map((tag) => ({
    ...tag,
    endpoints: allEndpoints.filter((endpoint) => endpoint.tags.includes(tag.name)),
  }));
  const navigationHtml = renderList(
    sections,
    ({ name, endpoints }) => `<a class="part" href="#${createSlug(name)}">${name}</a>
${renderList(endpoints, ({ operationId, summary }) => `<a href="#${operationId}">${escapeHtml(summary)}</a>`)}`,
  );
  const sectionsHtml = renderList(
    sections,
    ({ name, description, endpoints }) =>
      `<h2 id="${createSlug(name)}">${name}</h2><p class="soft">${renderInlineMarkdown(description)}</p>` +
      renderList(endpoints, renderEndpoint),
  );
  const schemasHtml = renderList(
    Object.entries(components.schemas),
    ([name, schema]) =>
      `<article class="card" id="schema-${name}"><h3>${name}</h3>${renderFields(schema, 'optional')}</article>`,
  );
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${info.title} API reference</title>
<link rel="icon" href="dashboard/logo.svg">
<link rel="stylesheet" href="dashboard/base.css">
<link rel="stylesheet" href="dashboard/docs.css">
<a class="skip-link" href="#reference">Skip to the reference</a>
<header class="top">
<a class="brand" href="dashboard"><img src="dashboard/logo.svg" alt="" width="28" height="28">${info.title}</a>
<nav aria-label="Site"><a href="dashboard">Dashboard</a><a href="openapi.json">OpenAPI</a></nav>
</header>
<div class="reference">
<nav id="contents" aria-label="Contents">
<details><summary>Contents</summary>
<div id="contents-list">${navigationHtml}<a class="part" href="#objects">Objects</a></div>
</details>
<a class="contents-link" href="#contents-list">↑ Contents</a>
</nav>
<main id="reference" tabindex="-1">
<h1>API reference <span class="badge">${info.version}</span></h1>
<p>${renderInlineMarkdown(info.description)} In the examples, <code>$LEAFMILL_URL</code> is this server's address,
and the other names in capitals stand for your own values.</p>
${sectionsHtml}
<h2 id="objects">Objects</h2>
${schemasHtml}
</main>
</div>
</html>
`;
}
