import * as z from 'zod';
import { version } from '../../core/version.ts';
import { adminSection } from './admin.ts';
import { buildErrorResponses } from './errors.ts';
import { firecrawlSection } from './firecrawl.ts';
import { buildComponentSchemas, type Schema, convertToJsonSchema } from './json-schema.ts';
import type { Content, Operation, Section } from './operation.ts';
import { readerSection } from './reader.ts';
import { searchSection } from './search.ts';
import { serviceSection } from './service.ts';
import { toolsSection } from './tools.ts';

export type MediaTypeMap = Record<string, { schema: Schema; example?: object }>;

export interface Parameter {
  name: string;
  in: 'path' | 'query' | 'header';
  required: boolean;
  description?: string;
  schema: Schema;
  example?: unknown;
}

export interface OperationObject {
  operationId: string;
  tags: string[];
  summary: string;
  description?: string;
  security: Record<string, never[]>[];
  parameters: Parameter[];
  requestBody?: { required: true; content: MediaTypeMap };
  responses: Record<string, { description: string; content?: MediaTypeMap }>;
}

export interface OpenApiDocument {
  openapi: string;
  info: { title: string; version: string; description: string };
  tags: { name: string; description: string }[];
  paths: Record<string, Record<string, OperationObject>>;
  components: { schemas: Record<string, Schema>; securitySchemes: Record<string, object> };
}

const sections = [readerSection, searchSection, toolsSection, firecrawlSection, adminSection, serviceSection];

function buildMediaTypeMap(content: Content, example?: object): MediaTypeMap {
  const schemasByMediaType = content instanceof z.ZodType ? { 'application/json': content } : content;
  return Object.fromEntries(
    Object.entries(schemasByMediaType).map(([type, schema]) => [
      type,
      { schema: convertToJsonSchema(schema), example: type === 'application/json' ? example : undefined },
    ]),
  );
}

function isQueryCompatible({ type, items, anyOf, oneOf }: Schema): boolean {
  return type !== 'object' && !anyOf && !oneOf && (!items || isQueryCompatible(items as Schema));
}

function buildParameters({ route, query, headers = {}, body, example }: Operation): Parameter[] {
  const stringSchema: Schema = { type: 'string' };
  const { properties = {}, required = [] } = query ? convertToJsonSchema(query) : {};
  const examples = new Map(Object.entries(body ? {} : { ...example }));
  return [
    ...route
      .matchAll(/(?<=\{)\w+/g)
      .map(([name]): Parameter => ({ name, in: 'path', required: true, schema: stringSchema })),
    ...Object.entries(properties as Record<string, Schema>)
      .filter(([, field]) => isQueryCompatible(field))
      .map(([name, { description, ...field }]): Parameter => {
        return {
          name,
          in: 'query',
          required: required.includes(name),
          description,
          schema: field,
          example: examples.get(name),
        };
      }),
    ...Object.entries(headers).map(([name, description]): Parameter => {
      return { name, in: 'header', required: false, description, schema: stringSchema };
    }),
  ];
}

function buildOperationObject(section: Section, operation: Operation): OperationObject {
  const { id, summary, description, query, body, example } = operation;
  const validationErrors = section.security && (query ?? body) ? (['invalid_parameter'] as const) : [];
  const errorCodes = [...validationErrors, ...(section.errors ?? []), ...(operation.errors ?? [])];
  const errorResponses = section.errorResponses ?? buildErrorResponses(errorCodes);
  const responses = Object.entries({ ...errorResponses, ...operation.responses }).map(
    ([status, [statusDescription, content]]) =>
      [status, { description: statusDescription, content: content && buildMediaTypeMap(content) }] as const,
  );
  return {
    operationId: id,
    tags: [section.name],
    summary,
    description,
    security: section.security ? [{ [section.security]: [] }] : [],
    parameters: buildParameters(operation),
    requestBody: body && { required: true, content: buildMediaTypeMap(body, example) },
    responses: Object.fromEntries(responses),
  };
}

/** Builds the OpenAPI document. Request schemas are generated from the Zod schemas that validate the requests. */
export function buildOpenApiDocument(): OpenApiDocument {
  const paths: OpenApiDocument['paths'] = {};
  for (const section of sections) {
    for (const operation of section.operations) {
      const [method = '', path = ''] = operation.route.split(' ');
      paths[path] ??= {};
      paths[path][method.toLowerCase()] = buildOperationObject(section, operation);
    }
  }
  const createBearerScheme = (description: string): object => ({ type: 'http', scheme: 'bearer', description });
  return {
    openapi: '3.1.0',
    info: {
      title: 'Leafmill',
      version,
      description:
        'Converts a URL, a list of URLs or a whole site to Markdown. Send your API key in the header ' +
        '`Authorization: Bearer KEY`.',
    },
    tags: sections.map(({ name, description }) => ({ name, description })),
    paths,
    components: {
      schemas: buildComponentSchemas(),
      securitySchemes: {
        apiKey: createBearerScheme("An account's API key."),
        adminToken: createBearerScheme('The value of `LEAFMILL_ADMIN_TOKEN`.'),
      },
    },
  };
}
