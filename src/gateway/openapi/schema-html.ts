import { escapeUTF8 as escapeHtml } from 'entities';
import MarkdownIt from 'markdown-it';
import type { Schema } from './json-schema.ts';

/** Which fields get a label: the required ones in a request, the optional ones in a response. */
type FieldLabel = 'required' | 'optional';

const markdown = new MarkdownIt();

export function renderInlineMarkdown(text = ''): string {
  return markdown.renderInline(text);
}

const renderLiteral = (value: unknown): string => `<code>${escapeHtml(JSON.stringify(value))}</code>`;
const getUnionMembers = ({ anyOf, oneOf }: Schema): Schema[] | undefined => anyOf ?? oneOf;

export function renderTypeName(schema: Schema): string {
  const name = schema.$ref?.split('/').at(-1);
  if (name) return `<a href="#schema-${name}">${name}</a>`;
  if (schema.const !== undefined) return renderLiteral(schema.const);
  if (schema.enum) return schema.enum.map(renderLiteral).join(' | ');
  if (schema.items) return `list of ${renderTypeName(schema.items as Schema)}`;
  const names = getUnionMembers(schema)?.map(renderTypeName) ?? [schema.format ?? schema.type ?? 'any'].flat();
  return [...new Set(names)].join(' or ');
}

/** Lists the numeric bounds of `schema`, and its default value unless that is an object or an empty string. */
function renderConstraints({ minimum, exclusiveMinimum, maximum, maxItems, default: defaultValue }: Schema): string[] {
  const constraints: string[] = [];
  const addBound = (prefix: string, value: unknown): void => {
    if (typeof value === 'number') constraints.push(`${prefix} ${value.toLocaleString('en')}`);
  };
  addBound('from', minimum);
  addBound('above', exclusiveMinimum);
  addBound('up to', maximum ?? maxItems);
  if (defaultValue !== undefined && defaultValue !== '' && typeof defaultValue !== 'object') {
    constraints.push(`default ${renderLiteral(defaultValue)}`);
  }
  return constraints;
}

/** Returns the object schemas with properties in `schema`, descending into array items and union members. */
function collectObjectSchemas(schema: Schema): Schema[] {
  if (schema.items) return collectObjectSchemas(schema.items as Schema);
  const members = getUnionMembers(schema);
  if (members) return members.flatMap(collectObjectSchemas);
  return Object.keys(schema.properties ?? {}).length > 0 ? [schema] : [];
}

export function renderField(name: string, schema: Schema, isRequired: boolean, label: FieldLabel): string {
  const childrenHtml = renderFields(schema, label);
  const hasLabel = isRequired === (label === 'required');
  return `<div class="field">
<dt><code>${escapeHtml(name)}</code>${hasLabel ? ` <small class="${label}">${label}</small>` : ''}</dt>
<dd>${schema.description ? `<p>${renderInlineMarkdown(schema.description)}</p>` : ''}
<p class="soft small">${[renderTypeName(schema), ...renderConstraints(schema)].join(', ')}</p>
${childrenHtml && `<details${name === 'arguments' ? ' open' : ''}><summary>Fields</summary>${childrenHtml}</details>`}</dd></div>`;
}

export function renderFields(schema: Schema, label: FieldLabel): string {
  const renderProperties = ({ properties = {}, required = [] }: Schema): string => {
    const rows = Object.entries(properties as Record<string, Schema>).map(([name, propertySchema]) =>
      renderField(name, propertySchema, required.includes(name), label),
    );
    return `<dl>${rows.join('')}</dl>`;
  };
  return collectObjectSchemas(schema).map(renderProperties).join('');
}
