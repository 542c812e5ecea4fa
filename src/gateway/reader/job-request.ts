import * as z from 'zod';
import type { CreateJobOptions } from '../../jobs/job-options.ts';
import { defaultSiteRules, type SiteRules } from '../../jobs/spec.ts';
import { pageCountSchema, patternListSchema, sitemapModeSchema, urlListSchema } from '../../jobs/request-fields.ts';
import { jobCursorPattern } from '../../store/jobs.ts';
import { validatePageFields, type PageFields, pageFields, buildReadOptions, urlSchema } from './read-request.ts';

const concurrencySchema = z
  .int()
  .min(1)
  .max(10_000)
  .optional()
  .describe('The maximum number of concurrent pages, if lower than the account limit.');

const siteFields = {
  url: urlSchema,
  include_paths: patternListSchema.default([]).describe('Regular expressions. A path must match one of them.'),
  exclude_paths: patternListSchema.default([]).describe('Regular expressions. A path must match none of them.'),
  max_depth: z.int().min(0).optional().describe('The maximum link depth from the start page.'),
  sitemap: sitemapModeSchema
    .default('include')
    .describe("Use the site's sitemaps in addition to its links, not at all, or exclusively."),
  whole_host: z.boolean().default(false).describe('Include URLs outside the directory of the start URL.'),
  subdomains: z.boolean().default(false).describe('Include subdomains.'),
  ignore_query: z.boolean().default(false).describe('Treat URLs that differ only in their query as one page.'),
};

export const batchRequestSchema = z
  .strictObject({ urls: urlListSchema.describe('The pages to read.'), concurrency: concurrencySchema, ...pageFields })
  .superRefine(validatePageFields);

export const crawlRequestSchema = z
  .strictObject({
    ...siteFields,
    max_pages: pageCountSchema.default(100).describe('Stop after this many pages.'),
    delay: z
      .number()
      .min(0)
      .max(60)
      .default(0)
      .describe('The seconds to wait after each page. With a delay, pages are read one at a time.'),
    concurrency: concurrencySchema,
    ...pageFields,
  })
  .superRefine(validatePageFields);

export const mapRequestSchema = z.strictObject({
  ...siteFields,
  max_urls: pageCountSchema.default(10_000).describe('Stop after this many URLs.'),
  timeout: z.number().positive().max(60).default(60).describe('The timeout of the whole map job, in seconds.'),
  headers: pageFields.headers,
});

export const statusRequestSchema = z.strictObject({
  cursor: z
    .string()
    .regex(/^\d{0,9}$/, 'must be the cursor of a previous response')
    .transform(Number)
    .prefault('')
    .describe('The cursor of the previous response.'),
  limit: z
    .int()
    .min(0)
    .max(1000)
    .default(500)
    .describe('The maximum number of results per response. 0 returns only the status.'),
  filter: z.enum(['all', 'failed']).default('all').describe('`failed` returns only the results of failed pages.'),
});

export const listJobsRequestSchema = z.strictObject({
  status: z
    .enum(['running', 'completed', 'failed', 'cancelled', 'all'])
    .optional()
    .describe('List the jobs with this status, newest first. Without it, all running jobs are listed, oldest first.'),
  cursor: z
    .string()
    .max(200)
    .refine((cursor) => !cursor || jobCursorPattern.test(cursor), 'must be the cursor of a previous response')
    .optional()
    .describe('With `status`: the cursor of the previous response.'),
  limit: z.int().min(1).max(1000).default(100).describe('With `status`: the maximum number of jobs per response.'),
});

export const retryRequestSchema = z.strictObject({
  headers: pageFields.headers.describe('Required if the job had headers, because they were erased when it ended.'),
  actions: pageFields.actions.describe('Required if the job had actions, because they were erased when it ended.'),
  json: pageFields.json.describe('Required if the job had json, because it was erased when the job ended.'),
  question: pageFields.question.describe(
    'Required if the job had a question, because it was erased when the job ended.',
  ),
});

export const revokeKeyRequestSchema = z.strictObject({
  cancel_jobs: z.boolean().default(false).describe('Also cancel the running jobs that the key started.'),
});

export const cancelRequestSchema = z.strictObject({
  erase: z.boolean().default(false).describe('Also delete the job and its results, which frees their storage.'),
});

/** The options for serializing a job's results, stored as JSON in the job spec. */
export interface ReaderResponseOptions {
  maxChars?: number;
}

function buildSiteRules(fields: z.output<z.ZodObject<typeof siteFields>>): SiteRules {
  return {
    ...defaultSiteRules,
    include: fields.include_paths,
    exclude: fields.exclude_paths,
    wholeHost: fields.whole_host,
    sitemap: fields.sitemap,
    subdomains: fields.subdomains,
    maxDepth: fields.max_depth,
    ignoreQuery: fields.ignore_query,
  };
}

function buildJobOptions(
  plan: CreateJobOptions['plan'],
  fields: PageFields & { concurrency?: number },
): CreateJobOptions {
  const responseOptions: ReaderResponseOptions = { maxChars: fields.max_chars };
  return { plan, options: buildReadOptions(fields), concurrency: fields.concurrency, responseOptions };
}

export function buildBatchJobOptions(fields: z.output<typeof batchRequestSchema>): CreateJobOptions {
  return buildJobOptions({ kind: 'batch', urls: fields.urls }, fields);
}

export function buildCrawlJobOptions(fields: z.output<typeof crawlRequestSchema>): CreateJobOptions {
  return buildJobOptions(
    {
      kind: 'crawl',
      url: fields.url,
      rules: buildSiteRules(fields),
      maxPages: fields.max_pages,
      delayMs: Math.round(fields.delay * 1000),
    },
    fields,
  );
}

export function buildMapJobOptions(fields: z.output<typeof mapRequestSchema>): CreateJobOptions {
  const { url, timeout, headers } = fields;
  const defaults = z.object(pageFields).parse({ timeout });
  return buildJobOptions(
    { kind: 'map', url, rules: buildSiteRules(fields), maxUrls: fields.max_urls },
    { ...defaults, headers },
  );
}
