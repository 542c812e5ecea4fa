import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { resolve } from 'node:path';
import * as z from 'zod';

const coreCount = availableParallelism();

const createIntegerSchema = (min: number, max: number): z.ZodCoercedNumber => {
  const error = `must be a whole number from ${min} to ${max}`;
  return z.coerce.number({ error }).int({ error }).min(min, { error }).max(max, { error });
};
const createUrlSchema = (protocol: RegExp, example: string): z.ZodURL =>
  z.url({ protocol, error: `must be a URL such as ${example}` });
const httpUrlSchema = createUrlSchema(/^https?$/, 'https://example.com').transform((text) => text.replace(/\/+$/, ''));
const listSchema = z
  .string()
  .transform((text) => text.split(/[\s,]+/).filter(Boolean))
  .default([]);
const secretSchema = z.string().optional();

/** Returns a schema that converts a string with `parse`, and reports `requirement` if that throws. */
function createParsedSchema<Value>(requirement: string, parse: (text: string) => Value): z.ZodType<Value, string> {
  return z.string().transform((text, context) => {
    try {
      return parse(text);
    } catch (error) {
      context.addIssue(`${requirement} (${(error as NodeJS.ErrnoException).code ?? (error as Error).name})`);
      return z.NEVER;
    }
  });
}

const jsonObjectSchema = createParsedSchema('must be a JSON object', (text) =>
  z.looseObject({}).parse(JSON.parse(text)),
);

const certificateFileSchema = createParsedSchema('must be the path of a PEM file of certificates', (path) => {
  const pem = readFileSync(path, 'utf8');
  new X509Certificate(pem).toString();
  return pem;
});

/** Every setting, by its environment variable. `docs/settings.md` describes each. */
export const settingsSchema = z.object({
  PORT: createIntegerSchema(0, 65_535).default(3000),
  HOST: z.string().default('127.0.0.1'),
  LEAFMILL_PUBLIC_URL: httpUrlSchema.optional(),
  LEAFMILL_BOT_URL: httpUrlSchema.optional(),
  LEAFMILL_SECRET: secretSchema,
  LEAFMILL_ADMIN_TOKEN: secretSchema,
  LEAFMILL_HOUSE_MAX_PAGES: createIntegerSchema(1, 100).optional(),
  LEAFMILL_LOG_LEVEL: z
    .string()
    .toLowerCase()
    .pipe(z.enum(['info', 'warn', 'error', 'silent']))
    .default('info'),
  LEAFMILL_DRAIN_SECONDS: createIntegerSchema(0, 3600).default(90),

  LEAFMILL_DATA_DIR: z
    .string()
    .transform((path) => resolve(path))
    .prefault('leafmill-data'),
  REDIS_URL: createUrlSchema(/^rediss?$/, 'redis://127.0.0.1:6379').optional(),
  LEAFMILL_REDIS_OPTIONS: jsonObjectSchema.default({}),
  LEAFMILL_STORAGE_MB: createIntegerSchema(1, 10_000_000).optional(),
  LEAFMILL_QUEUE_MB: createIntegerSchema(1, 10_000_000).optional(),
  LEAFMILL_RENDER_QUEUE_MB: createIntegerSchema(1, 10_000_000).default(256),
  LEAFMILL_JOB_RETENTION_HOURS: createIntegerSchema(1, 8760).default(24),
  LEAFMILL_CACHE_MB: createIntegerSchema(0, 10_000_000).default(128),
  LEAFMILL_S3_BUCKET: z.string().optional(),
  LEAFMILL_S3_ENDPOINT: httpUrlSchema.optional(),
  AWS_REGION: z.string().default('us-east-1'),
  LEAFMILL_LEASE_SECONDS: createIntegerSchema(1, 600).default(15),

  LEAFMILL_ALLOW_NETWORKS: listSchema,
  LEAFMILL_WEBHOOK_ALLOW_NETWORKS: listSchema,
  LEAFMILL_HOST_CONCURRENCY: createIntegerSchema(1, 10_000).default(8),
  LEAFMILL_OUTBOUND_PROXY: createUrlSchema(/^https?$/, 'http://proxy.example.com:3128').optional(),
  LEAFMILL_EXTRA_CA: certificateFileSchema.optional(),

  LEAFMILL_LLM_URL: httpUrlSchema.optional(),
  LEAFMILL_LLM_MODEL: z.string().optional(),
  LEAFMILL_LLM_API_KEY: secretSchema,
  LEAFMILL_LLM_OPTIONS: jsonObjectSchema.default({ temperature: 0 }),
  LEAFMILL_LLM_MAX_INPUT_CHARS: createIntegerSchema(500, 10_000_000).default(24_000),
  LEAFMILL_LLM_TIMEOUT_SECONDS: createIntegerSchema(1, 3600).default(60),
  LEAFMILL_LLM_CONCURRENCY: createIntegerSchema(1, 1000).default(4),
  LEAFMILL_LLM_CREDITS: createIntegerSchema(0, 10_000).default(0),
  LEAFMILL_SEARXNG_URL: httpUrlSchema.optional(),

  LEAFMILL_CHROMIUM: z.string().optional(),
  LEAFMILL_LIGHTPANDA: z.string().optional(),
  LEAFMILL_TABS: createIntegerSchema(1, 256).default(Math.min(coreCount * 4, 16)),
  LEAFMILL_BROWSER_MAX_PAGES: createIntegerSchema(1, 1_000_000_000).default(2000),
  LEAFMILL_OCR_LANGUAGES: listSchema,
  LEAFMILL_THREADS: createIntegerSchema(1, 256).default(Math.min(coreCount, 8)),
  LEAFMILL_WORKER_PAGES: createIntegerSchema(1, 1000).default(64),
});

export type Settings = z.output<typeof settingsSchema>;

/** Parses the settings from `env`; an empty variable is unset. The error names each invalid setting, but no value. */
export function readSettings(env: NodeJS.ProcessEnv): Settings {
  const entries = Object.keys(settingsSchema.shape).map((name) => [name, env[name]?.trim() || undefined]);
  const result = settingsSchema
    .refine((settings) => !settings.LEAFMILL_LLM_URL || settings.LEAFMILL_LLM_MODEL, {
      path: ['LEAFMILL_LLM_MODEL'],
      error: 'is required with LEAFMILL_LLM_URL',
    })
    .safeParse(Object.fromEntries(entries));
  if (result.success) return result.data;
  throw new Error(result.error.issues.map(({ path, message }) => `${path.join('.')}: ${message}.`).join('\n'));
}
