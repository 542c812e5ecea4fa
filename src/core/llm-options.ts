import * as z from 'zod';

// The parameters that request output from the operator's language model. Every API shares them.

export interface JsonOptions {
  schema?: Record<string, unknown>;
  prompt?: string;
}

/** The outputs that the language model generates from a page. A job stores `json` and `question` only encrypted. */
export interface LlmOptions {
  json?: JsonOptions;
  summary?: boolean;
  question?: string;
  /** The price of all outputs for one page. `LlmService` sets it when the read or job is accepted. */
  credits?: number;
}

const maxSchemaChars = 20_000;
const maxSchemaDepth = 64;

function isDeeperThan(value: unknown, maxDepth: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return maxDepth === 0 || Object.values(value).some((child) => isDeeperThan(child, maxDepth - 1));
}

export const promptSchema = z.string().trim().min(1).max(10_000);

export const jsonSchemaSchema = z
  .record(z.string(), z.unknown())
  .refine(
    (schema) => !isDeeperThan(schema, maxSchemaDepth) && JSON.stringify(schema).length <= maxSchemaChars,
    `must have at most ${maxSchemaChars} characters and ${maxSchemaDepth} levels of nesting`,
  );

export const jsonOptionsSchema = z
  .strictObject({
    schema: jsonSchemaSchema.optional().describe('The JSON Schema that the output must satisfy.'),
    prompt: promptSchema.optional().describe('What to extract.'),
  })
  .refine(({ schema, prompt }) => schema ?? prompt, 'must have a schema or a prompt');

/** Returns undefined if no output is requested. */
export function buildLlmOptions({ json, summary, question }: LlmOptions): LlmOptions | undefined {
  return json || summary || question ? { json, summary: summary || undefined, question } : undefined;
}
