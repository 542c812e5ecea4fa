import * as z from 'zod';

const maxFieldCount = 200;

/**
 * Creates a strict object schema that first removes fields that request nothing: any `null`, and an unknown field that
 * is `false`. Any other unknown field is rejected by name.
 */
export function createObjectSchema<Shape extends z.ZodRawShape>(
  shape: Shape,
): z.ZodType<z.output<z.ZodObject<Shape, z.core.$strict>>> {
  const isFieldSet = ([name, value]: [string, unknown]): boolean =>
    value !== null && (value !== false || Object.hasOwn(shape, name));
  const removeUnsetFields = (input: unknown, context: z.core.$RefinementCtx): unknown => {
    if (!isObject(input)) return input;
    const fieldCount = Object.keys(input).length;
    if (fieldCount <= maxFieldCount) return Object.fromEntries(Object.entries(input).filter(isFieldSet));
    context.addIssue(`An object has more than ${maxFieldCount} fields (received ${fieldCount})`);
    return z.NEVER;
  };
  return z.preprocess(removeUnsetFields, z.strictObject(shape));
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Creates the schema of an unsupported option. It accepts only `false`, `''` and `allowedValues`. */
export function createUnsupportedSchema(reason: string, ...allowedValues: unknown[]): z.ZodOptional<z.ZodUnknown> {
  return z
    .unknown()
    .refine((value) => [false, '', ...allowedValues].includes(value), `is not supported: ${reason}`)
    .optional()
    .describe(`Not supported: ${reason}.`);
}

/** An option that has no effect in Leafmill and is safe to ignore. */
export const ignoredOptionSchema = z.unknown().optional().describe('Accepted and ignored.');

/** Extends `schema` to accept the string `"name"` as shorthand for `{ [key]: "name" }`. */
export function createShorthandSchema<Output>(key: string, schema: z.ZodType<Output>): z.ZodType<Output> {
  return z.preprocess((input) => (typeof input === 'string' ? { [key]: input } : input), schema);
}

/** Fields that the SDKs add to every request, or forward on any request. */
export const commonFields = {
  origin: ignoredOptionSchema,
  integration: ignoredOptionSchema,
  auditMetadata: ignoredOptionSchema,
  zeroDataRetention: createUnsupportedSchema('results are stored until they expire'),
  threatProtection: z
    .looseObject({})
    .refine(({ mode }) => mode === 'off', 'is not supported: Leafmill has no blocklist of malicious sites')
    .optional(),
};

export const timeoutSchema = z.int().min(1000).max(300_000).default(60_000);

export const locationSchema = createObjectSchema({
  country: z.string().max(100).optional(),
  languages: z
    .array(z.string().regex(/^[\w-]{1,35}$/, 'must be a language tag such as en-GB'))
    .max(20)
    .optional(),
}).optional();
