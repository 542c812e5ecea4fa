import * as z from 'zod';
import { toDotPath } from 'zod/v4/core';
import { createFailure, type Result } from './failure.ts';
import { parseJson } from './json.ts';

type PropertySchemas = Record<string, { type?: string }>;

const maxReportedIssues = 5;
const propertySchemaCache = new WeakMap<z.ZodType, PropertySchemas>();
const booleanValues: Record<string, boolean> = { true: true, 1: true, yes: true, false: false, 0: false, no: false };

/** Returns the message for a missing or unknown parameter, or undefined to use Zod's default message. */
function formatIssue(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === 'invalid_type' && issue.input === undefined) return 'is missing';
  if (issue.code === 'unrecognized_keys') {
    return `Unknown parameter: ${issue.keys.slice(0, maxReportedIssues).join(', ')}`;
  }
  return undefined;
}

/** Prefixes the message with the parameter's path, as in "url is missing." or "timeout: Too big…". */
function formatIssueWithPath({ path, message }: z.core.$ZodIssue): string {
  const sentence = `${message.replace(/\.$/, '')}.`;
  if (path.length === 0) return sentence;
  const separator = /^(?:is|must|has) /.test(message) ? ' ' : ': ';
  return toDotPath(path) + separator + sentence;
}

/** Parses `input` with `schema`. The `invalid_parameter` failure lists the first `maxReportedIssues` issues. */
export function validateParams<Schema extends z.ZodType>(
  schema: Schema,
  input: unknown,
): Result<{ value: z.output<Schema> }> {
  const result = schema.safeParse(input, { error: formatIssue });
  if (result.success) return { ok: true, value: result.data };
  const messages = result.error.issues.slice(0, maxReportedIssues).map(formatIssueWithPath);
  return createFailure('invalid_parameter', messages.join(' '));
}

/** Converts `text` to the JSON Schema `type`. Returns `text` unchanged if that fails, so that validation reports it. */
function convertStringParam(text: string, type: string | undefined): unknown {
  if (type === 'object') return parseJson(text) ?? text;
  if (type === 'array') return [text];
  if (type === 'boolean') return booleanValues[text.toLowerCase()] ?? text;
  // `Number` alone accepts an empty string, and `parseFloat` alone accepts trailing characters.
  if ((type === 'number' || type === 'integer') && Number.isFinite(parseFloat(text) - Number(text)))
    return Number(text);
  return text;
}

/** Validates a query string or command-line flags, after converting each string to the type that `schema` declares. */
export function validateStringParams<Schema extends z.ZodType>(
  schema: Schema,
  params: object,
): Result<{ value: z.output<Schema> }> {
  const propertySchemas = propertySchemaCache.getOrInsertComputed(
    schema,
    () => z.toJSONSchema(schema, { io: 'input' }).properties as PropertySchemas,
  );
  const entries = Object.entries(params).map(([name, value]: [string, unknown]) => {
    const type = Object.hasOwn(propertySchemas, name) ? propertySchemas[name]?.type : undefined;
    return [name, typeof value === 'string' ? convertStringParam(value, type) : value];
  });
  return validateParams(schema, Object.fromEntries(entries));
}

/** Returns a schema for a string of at most `maxLength` characters for which `getErrorMessage` returns undefined. */
export function createValidatedString(
  maxLength: number,
  getErrorMessage: (text: string) => string | undefined,
): z.ZodString {
  return z
    .string()
    .max(maxLength, { abort: true })
    .superRefine((text, context) => {
      const errorMessage = getErrorMessage(text);
      if (errorMessage) context.addIssue(errorMessage);
    });
}
