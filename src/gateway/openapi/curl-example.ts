import { quoteShellArgument } from '../dashboard/client/format.ts';
import type { MediaTypeMap, OperationObject } from './document.ts';
import type { Schema } from './json-schema.ts';

export type Endpoint = OperationObject & { method: string; path: string };

/** Returns a value of `schema` that has only its required properties. `name` is that of the property or parameter. */
function createSampleValue(schema: Schema, name: string): unknown {
  const firstMember = (schema.anyOf ?? schema.oneOf)?.[0];
  const declaredValue = schema.examples?.[0] ?? schema.const ?? schema.default ?? schema.enum?.[0];
  if (declaredValue !== undefined) return declaredValue;
  if (firstMember) return createSampleValue(firstMember, name);
  switch (schema.type) {
    case 'object':
      return Object.fromEntries(
        (schema.required ?? []).map((key) => [key, createSampleValue(schema.properties![key] as Schema, key)]),
      );
    case 'array':
      return [createSampleValue(schema.items as Schema, name)];
    case 'integer':
    case 'number':
      return schema.minimum ?? 1;
    case 'boolean':
      return true;
    default:
      return schema.format === 'uri' || /urls?$/i.test(name) ? 'https://example.com/' : name.toUpperCase();
  }
}

/** Returns the curl arguments that send the first media type of `content`. */
function buildBodyArguments(content: MediaTypeMap): string[] {
  const [mediaType, { schema, example }] = Object.entries(content)[0]!;
  if (mediaType === 'application/json')
    return [`--json ${quoteShellArgument(JSON.stringify(example ?? createSampleValue(schema, 'body')))}`];
  if (mediaType !== 'multipart/form-data') return [`-H 'Content-Type: ${mediaType}'`, '--data-binary @report.pdf'];
  return (schema.required ?? []).map((name) => {
    const field = schema.properties![name] as Schema;
    const value = field.format === 'binary' ? '@report.pdf' : String(createSampleValue(field, name));
    return `-F ${quoteShellArgument(`${name}=${value}`)}`;
  });
}

/** Returns the query parameters that are required or have an example. */
function buildQuery({ parameters }: Endpoint): [string, string][] {
  return parameters
    .filter((parameter) => parameter.in === 'query' && (parameter.required || parameter.example !== undefined))
    .flatMap(({ name, schema, example }) =>
      [example ?? createSampleValue(schema, name)].flat().map((value): [string, string] => [name, String(value)]),
    );
}

/** Returns the arguments that the success response needs: to accept an event stream, or to save a binary file. */
function buildResponseArguments({ responses }: Endpoint): string[] {
  const content = responses['200']?.content ?? {};
  if ('text/event-stream' in content) return [`-H 'Accept: ${Object.keys(content).join(', ')}'`];
  return Object.values(content)[0]?.schema.format === 'binary' ? ['--output "$OUTPUT_FILE"'] : [];
}

/** Returns a curl command for any endpoint. Values come from its examples, or else from its schemas. */
export function buildCurlCommand(endpoint: Endpoint): string {
  const { method, path, security, requestBody } = endpoint;
  const shellPath = path.replaceAll(/\{(\w+)\}/g, (_, name: string) => `$${name.toUpperCase()}`);
  const impliedMethod = requestBody ? 'POST' : 'GET';
  const query = buildQuery(endpoint);
  // `-G` encodes the values, but it would also move a body to the query.
  const urlQuery = requestBody && query.length > 0 ? `?${new URLSearchParams(query)}` : '';
  const queryArguments = requestBody
    ? []
    : query.map((pair) => `--data-urlencode ${quoteShellArgument(pair.join('='))}`);
  const flags = (method === impliedMethod ? '' : `-X ${method} `) + (queryArguments.length > 0 ? '-G ' : '');
  return [
    `curl ${flags}"$LEAFMILL_URL${shellPath}${urlQuery}"`,
    ...security.map(
      (scheme) => `-H "Authorization: Bearer $${'apiKey' in scheme ? 'LEAFMILL_KEY' : 'LEAFMILL_ADMIN_TOKEN'}"`,
    ),
    ...queryArguments,
    ...(requestBody ? buildBodyArguments(requestBody.content) : []),
    ...buildResponseArguments(endpoint),
  ].join(' \\\n  ');
}
