import * as z from 'zod';
import { accountResponseSchema, keyResponseSchema, usageResponseSchema } from '../../accounts/serializers.ts';
import { errorResponseSchema } from './errors.ts';
import { firecrawlDocumentSchema, firecrawlErrorSchema } from './firecrawl-responses.ts';
import {
  failedPageResponseSchema,
  jobResponseSchema,
  mapResponseSchema,
  pageResponseSchema,
} from './reader-responses.ts';

export type Schema = z.core.JSONSchema.JSONSchema;

/** The schemas that are defined once in `components.schemas` and referenced with `$ref`. */
const componentNames = new Map<z.core.$ZodType, string>([
  [pageResponseSchema, 'Page'],
  [failedPageResponseSchema, 'FailedPage'],
  [mapResponseSchema, 'SiteMap'],
  [jobResponseSchema, 'Job'],
  [accountResponseSchema, 'Account'],
  [keyResponseSchema, 'Key'],
  [usageResponseSchema, 'Usage'],
  [errorResponseSchema, 'Error'],
  [firecrawlDocumentSchema, 'FirecrawlDocument'],
  [firecrawlErrorSchema, 'FirecrawlError'],
]);

function replaceSchema(schema: Schema, replacement: Schema): void {
  for (const key of Object.keys(schema)) delete schema[key];
  Object.assign(schema, replacement);
}

/** If `schema` preprocesses a string into `{ [key]: string }`, returns `key`. */
function getShorthandKey(schema: z.core.$ZodType): string | undefined {
  if (!(schema instanceof z.ZodPipe && schema.in instanceof z.ZodTransform)) return undefined;
  const expandedValue: unknown = schema.in.parse('');
  return expandedValue instanceof Object ? Object.keys(expandedValue)[0] : undefined;
}

/** Converts `root` to JSON Schema. Each named schema other than `inlineSchema` becomes a `$ref`. */
function convertSchema(root: z.core.$ZodType, inlineSchema?: z.core.$ZodType): Schema {
  const { $schema: _, ...outputSchema } = z.toJSONSchema(root, {
    io: 'input',
    override({ zodSchema, jsonSchema }) {
      const name = zodSchema === inlineSchema ? undefined : componentNames.get(zodSchema);
      if (name) return replaceSchema(jsonSchema, { $ref: `#/components/schemas/${name}` });
      const shorthandSchema = jsonSchema.properties?.[getShorthandKey(zodSchema) ?? ''];
      if (shorthandSchema instanceof Object)
        return replaceSchema(jsonSchema, { anyOf: [shorthandSchema, { ...jsonSchema }] });
      // Omit the safe-integer bounds that Zod adds to every integer.
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
      if (jsonSchema.format) delete jsonSchema.pattern;
    },
  });
  return outputSchema;
}

export function convertToJsonSchema(schema: z.core.$ZodType): Schema {
  return convertSchema(schema);
}

export function buildComponentSchemas(): Record<string, Schema> {
  return Object.fromEntries([...componentNames].map(([schema, name]) => [name, convertSchema(schema, schema)]));
}
