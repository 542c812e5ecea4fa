import * as z from 'zod';
import type { Action, FieldSelectors } from '../../core/options.ts';
import { selectorSchema } from '../../extract/selector-schema.ts';
import { sanitizeHeaderValue, isHeaderName } from '../../net/http/header-syntax.ts';

// The schemas of the request fields that all API dialects share.

/**
 * A selector that the browser evaluates. Its syntax is not validated here: the browser supports more selectors than
 * extraction does, and reports invalid ones itself.
 */
export const browserSelectorSchema = z.string().min(1).max(1000);

/** The name of a baseline. It is a path segment of the route that deletes it, which excludes `.` and `..`. */
export const baselineNameSchema = z
  .string()
  .min(1)
  .max(200)
  .refine((name) => !/[\p{Cc}\p{Cs}]|^\.\.?$/u.test(name), 'must not have control characters, or be "." or ".."');

const maxFieldCount = 100;
const maxFieldDepth = 4;

export const attributeNameSchema = z.string().min(1).max(200).toLowerCase();

function createFieldSelectorsSchema(depth: number): z.ZodType<FieldSelectors> {
  const nestedFieldsSchema =
    depth < maxFieldDepth
      ? createFieldSelectorsSchema(depth + 1)
      : z.never(`must be nested at most ${maxFieldDepth} levels deep`);
  const fieldSchema = z
    .strictObject({
      selector: selectorSchema,
      all: z.boolean().optional(),
      attribute: attributeNameSchema.optional(),
      fields: nestedFieldsSchema.optional(),
    })
    .refine(({ attribute, fields }) => !(attribute && fields), 'must not have both attribute and fields');
  const shorthandSchema = z.preprocess(
    (input) => (typeof input === 'string' ? { selector: input } : input),
    fieldSchema,
  );
  return z
    .record(z.string().max(200), shorthandSchema)
    .refine(
      (fields) => countFields(fields) > 0 && countFields(fields) <= maxFieldCount,
      `must have 1 to ${maxFieldCount} fields`,
    );
}

function countFields(fields: FieldSelectors = {}): number {
  return Object.values(fields).reduce((count, field) => count + 1 + countFields(field.fields), 0);
}

export const fieldSelectorsSchema = createFieldSelectorsSchema(1);

const maxHeaderCount = 50;

/** Custom request headers. The output has lowercase names. */
export const requestHeadersSchema = z
  .record(z.string(), z.string().max(16_384))
  .superRefine((input, context) => {
    const headerCount = Object.keys(input).length;
    if (headerCount > maxHeaderCount)
      context.addIssue(`has ${headerCount} headers, but the limit is ${maxHeaderCount}`);
    for (const [name, value] of Object.entries(input)) {
      if (!isHeaderName(name) || sanitizeHeaderValue(value) !== value) {
        context.addIssue(`has an invalid character in the name or value of ${JSON.stringify(name)}`);
      }
      if (/^user-agent$/i.test(name)) context.addIssue('must not set User-Agent: Leafmill always sends its own');
      if (/^host$/i.test(name)) context.addIssue('must not set Host: it is derived from the URL');
    }
  })
  .transform((input) => Object.fromEntries(Object.entries(input).map(([name, value]) => [name.toLowerCase(), value])));

export const screenshotFields = {
  fullPage: z.boolean().default(false),
  quality: z.int().min(1).max(100).optional(),
  viewport: z.object({ width: z.int().min(1).max(7680), height: z.int().min(1).max(4320) }).optional(),
};

export const actionListSchema: z.ZodType<Action[]> = z
  .array(
    z.discriminatedUnion('type', [
      z
        .strictObject({
          type: z.literal('wait'),
          milliseconds: z.int().min(0).max(60_000).optional(),
          selector: browserSelectorSchema.optional(),
        })
        .refine(
          ({ milliseconds, selector }) => milliseconds !== undefined || selector,
          'must have milliseconds or a selector',
        ),
      z.strictObject({ type: z.literal('click'), selector: browserSelectorSchema, all: z.boolean().optional() }),
      z.strictObject({
        type: z.literal('write'),
        text: z.string().max(100_000),
        selector: browserSelectorSchema.optional(),
      }),
      z.strictObject({ type: z.literal('press'), key: z.string().min(1).max(100) }),
      z.strictObject({
        type: z.literal('scroll'),
        direction: z.enum(['up', 'down']).default('down'),
        selector: browserSelectorSchema.optional(),
      }),
      z.strictObject({ type: z.literal('screenshot'), ...screenshotFields }),
      z.strictObject({ type: z.literal('scrape') }),
      z.strictObject({
        type: z.literal('pdf'),
        format: z.enum(['A0', 'A1', 'A2', 'A3', 'A4', 'A5', 'A6', 'Letter', 'Legal', 'Tabloid', 'Ledger']).optional(),
        landscape: z.boolean().optional(),
        scale: z.number().min(0.1).max(2).optional(),
      }),
      z.strictObject({ type: z.literal('executeJavascript'), script: z.string().max(100_000) }),
    ]),
  )
  .max(50);
