import * as z from 'zod';
import {
  browserOutputFields,
  llmOutputFields,
  pdfBlocksSchema,
  pdfPagesSchema,
  siteLinksSchema,
} from './reader-responses.ts';

const optionalStringSchema = z.string().optional();
const timestampSchema = z.iso.datetime();

export function createSuccessSchema(shape: z.ZodRawShape): z.ZodType {
  return z.object({ success: z.literal(true), ...shape });
}

export const firecrawlErrorSchema = z.object({
  success: z.literal(false),
  code: z.string(),
  error: z.string().describe('A human-readable error message.'),
  details: z.object({ statusCode: z.int().describe("The site's HTTP status.") }).optional(),
});

export const firecrawlDocumentSchema = z.object({
  markdown: optionalStringSchema,
  html: optionalStringSchema,
  rawHtml: optionalStringSchema,
  links: z.array(z.string()).optional(),
  images: z.array(z.string()).optional(),
  highlights: optionalStringSchema,
  attributes: z
    .array(z.object({ selector: z.string(), attribute: z.string(), values: z.array(z.string()) }))
    .optional(),
  changeTracking: z
    .object({
      previousScrapeAt: timestampSchema.nullable(),
      changeStatus: z.enum(['new', 'same', 'changed', 'removed']),
      visibility: z.enum(['visible', 'hidden']).describe('`hidden` if a crawl found no link to the page.'),
      diff: z
        .object({ text: z.string(), json: z.object({ files: z.array(z.looseObject({})) }) })
        .optional()
        .describe('For a changed page, with the `git-diff` mode.'),
    })
    .optional(),
  ...llmOutputFields,
  ...browserOutputFields,
  pages: pdfPagesSchema.optional(),
  blocks: pdfBlocksSchema.optional(),
  warning: optionalStringSchema,
  metadata: z
    .looseObject({
      title: optionalStringSchema,
      sourceURL: z.string().describe('The requested URL.'),
      url: z.string().describe('The final URL, after redirects.'),
      statusCode: z.int(),
      contentType: z.string(),
      numPages: z.int().optional().describe('The number of PDF pages that were read.'),
      totalPages: z.int().optional(),
      cacheState: z.enum(['hit', 'miss']),
      creditsUsed: z.int(),
      concurrencyLimited: z.boolean().describe('Whether the page waited for an account concurrency slot.'),
    })
    .describe("These fields, plus the page's meta tags."),
});

export const startedJobFields = { id: z.string(), url: z.string().describe('The job status URL.') };
export const mapResultSchema = createSuccessSchema({
  id: z.string(),
  links: siteLinksSchema,
  warning: optionalStringSchema,
});

export const jobStatusSchema = createSuccessSchema({
  status: z.enum(['scraping', 'completed', 'failed', 'cancelled']),
  total: z.int().describe('The number of pages attempted.'),
  completed: z.int().describe('The number of pages that succeeded.'),
  creditsUsed: z.int(),
  createdAt: timestampSchema,
  completedAt: timestampSchema.optional(),
  expiresAt: timestampSchema,
  duration: z.number().describe('In seconds.'),
  error: optionalStringSchema.describe('Why a failed job stopped.'),
  warning: optionalStringSchema,
  next: optionalStringSchema.describe('The URL of the next page of results.'),
  data: z.array(firecrawlDocumentSchema),
});

export const jobErrorsSchema = createSuccessSchema({
  errors: z.array(
    z.object({
      id: z.string(),
      timestamp: timestampSchema,
      url: z.string(),
      code: z.string(),
      error: z.string(),
      statusCode: z.int().optional(),
    }),
  ),
  robotsBlocked: z.array(z.string()),
});

export const activeCrawlsSchema = createSuccessSchema({
  crawls: z.array(
    z.object({
      id: z.string(),
      teamId: z.string(),
      url: z.string(),
      created_at: timestampSchema,
      options: z.looseObject({}),
    }),
  ),
});

export const uploadFormatsSchema = createSuccessSchema({
  data: z.object({
    formats: z.array(
      z.object({
        format: z.string(),
        extensions: z.array(z.string()),
        mimeTypes: z.array(z.string()),
        kind: z.string(),
        available: z.boolean(),
      }),
    ),
  }),
});

export const creditUsageSchema = createSuccessSchema({
  data: z.object({
    remainingCredits: z.int(),
    planCredits: z.int(),
    billingPeriodStart: z.null(),
    billingPeriodEnd: z.null(),
  }),
});

export const historicalUsageSchema = createSuccessSchema({
  periods: z.array(
    z.object({
      startDate: timestampSchema,
      endDate: timestampSchema,
      apiKey: optionalStringSchema,
      creditsUsed: z.int(),
    }),
  ),
});

export const queueStatusSchema = createSuccessSchema({
  jobsInQueue: z.int(),
  activeJobsInQueue: z.int(),
  waitingJobsInQueue: z.int(),
  maxConcurrency: z.int(),
  mostRecentSuccess: z.iso.datetime().nullable(),
});
