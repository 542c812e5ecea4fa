import * as z from 'zod';
import { type FailureCode, failures, type Result } from '../core/failure.ts';
import { jsonOptionsSchema } from '../core/llm-options.ts';
import { hasNoOffsetWithQuery, offsetWithQueryMessage, querySchema } from '../core/query.ts';
import { selectorListSchema } from '../extract/selector-schema.ts';
import { patternListSchema } from '../jobs/request-fields.ts';
import { domainListSchema, searchQuerySchema, timeRangeSchema } from '../providers/search-fields.ts';

// The argument and result schemas of the tools, shared by HTTP and MCP. Language models read the descriptions.

const maxCharsSchema = z.int().min(1).max(1_000_000);

const siteArgumentFields = {
  url: z.string().describe('The page to start from. Only URLs in its directory and subdirectories are included.'),
  include_paths: patternListSchema
    .default([])
    .describe('Regular expressions. A URL path must match one, such as "^/docs/".'),
  exclude_paths: patternListSchema.default([]).describe('Regular expressions. A URL path must match none.'),
};

export const crawlArgumentsSchema = z.strictObject({
  ...siteArgumentFields,
  instructions: z
    .string()
    .trim()
    .max(4000)
    .optional()
    .describe(
      'What you are looking for, in words that the site would use. Matching links are read first, and long pages are reduced to the matching passages.',
    ),
  max_pages: z.int().min(1).max(100).default(10).describe('The maximum number of pages, including the start page.'),
  max_chars_per_page: maxCharsSchema.default(5000).describe('Longer pages are truncated. web_scrape returns the rest.'),
});

export const mapArgumentsSchema = z.strictObject({
  ...siteArgumentFields,
  search: querySchema.optional().describe('Words to look for in URLs and titles. The best matches are listed first.'),
  max_urls: z.int().min(1).max(10_000).default(200).describe('The maximum number of URLs.'),
});

/** The arguments of `web_scrape` that need no language model. */
export const basicScrapeArgumentsSchema = z
  .strictObject({
    url: z.string().describe('The page or document to read.'),
    max_chars: maxCharsSchema.default(20_000).describe('A longer page is truncated.'),
    query: querySchema
      .optional()
      .describe('What you are looking for. A longer page is reduced to the passages that match best.'),
    offset: z
      .int()
      .min(0)
      .optional()
      .describe("To continue a truncated page, pass its next_offset or a heading's offset."),
    mode: z
      .enum(['main', 'article', 'full'])
      .default('main')
      .describe('full also returns navigation and other page chrome.'),
    keep: selectorListSchema.default([]).describe('CSS selectors. Only the matching elements are returned.'),
  })
  .refine(hasNoOffsetWithQuery, offsetWithQueryMessage);

export const scrapeArgumentsSchema = basicScrapeArgumentsSchema
  .safeExtend({
    json: jsonOptionsSchema
      .optional()
      .describe('Extract data from the whole page as JSON, instead of reading its text.'),
  })
  .refine(({ json, query, offset }) => !(json && (query || offset)), 'json cannot be combined with query or offset.');

export const searchArgumentsSchema = z.strictObject({
  query: searchQuerySchema.describe('The search terms.'),
  max_results: z.int().min(1).max(20).default(5).describe('The maximum number of results.'),
  time_range: timeRangeSchema.optional().describe('Only results from the last day, week, month or year.'),
  include_domains: domainListSchema.default([]).describe('Only results on these hosts, such as "python.org".'),
  read_pages: z.boolean().default(false).describe("Also return each page's passages that match query."),
  max_chars_per_page: maxCharsSchema.default(3000).describe('With read_pages: the size limit of each page.'),
});

const pageSchema = z.object({
  url: z.string(),
  title: z.string().nullable(),
  content: z.string().describe('Markdown.'),
  truncated: z.boolean(),
  next_offset: z.int().optional().describe('Pass this to web_scrape as offset to continue.'),
  total_chars: z.int().optional().describe('The length of the full page, if it was truncated.'),
  passages: z.literal(true).optional().describe('The content is the passages that match the query or instructions.'),
  headings: z
    .array(z.object({ offset: z.int(), level: z.int(), text: z.string() }))
    .optional()
    .describe('The headings of a truncated page.'),
});

const notesSchema = z.array(z.string()).optional().describe('Failed pages, ignored arguments and other warnings.');
const crawlResultSchema = z.object({ url: z.string(), pages: z.array(pageSchema), notes: notesSchema });
const scrapeResultSchema = pageSchema.extend({
  json: z.unknown().optional().describe('The data that the json argument requested. The content is then empty.'),
  notes: notesSchema,
});
const searchResultSchema = z.object({
  results: z.array(
    z.object({
      url: z.string(),
      title: z.string(),
      description: z.string(),
      page: pageSchema.optional().describe('Present with read_pages, unless the page failed.'),
    }),
  ),
  notes: notesSchema,
});
const mapResultSchema = z.object({
  url: z.string(),
  links: z.array(z.object({ url: z.string(), title: z.string().optional() })),
  truncated: z.boolean().describe('The site may have more URLs.'),
  notes: notesSchema,
});

const jobSchema = z.object({
  id: z.string(),
  object: z.literal('tool.job'),
  tool: z.enum(['web_crawl', 'web_map', 'web_scrape', 'web_search']),
  status: z.enum(['running', 'completed', 'failed', 'cancelled']),
  provider: z.string(),
  created_at: z.string(),
  completed_at: z.string().nullable(),
  error: z
    .object({
      code: z.enum(Object.keys(failures) as FailureCode[]),
      message: z.string(),
      target_status: z.int().optional(),
    })
    .optional(),
  usage: z.object({ cost: z.int(), charged: z.int(), is_byok: z.boolean() }).describe('In credits.'),
});

/** `result` is null while the job is running. */
export const crawlJobSchema = jobSchema.extend({ result: crawlResultSchema.nullable() });
export const mapJobSchema = jobSchema.extend({ result: mapResultSchema.nullable() });
export const scrapeJobSchema = jobSchema.extend({ result: scrapeResultSchema.nullable() });
export const searchJobSchema = jobSchema.extend({ result: searchResultSchema.nullable() });

export const searchToolRequestSchema = z.object({ arguments: searchArgumentsSchema });
export const crawlToolRequestSchema = z.object({ arguments: crawlArgumentsSchema });
export const mapToolRequestSchema = z.object({ arguments: mapArgumentsSchema });
export const scrapeToolRequestSchema = z.object({ arguments: scrapeArgumentsSchema });

export const providerRequestSchema = z.strictObject({
  base_url: z
    .url({ protocol: /^https?$/, abort: true, error: 'must be a URL such as https://api.firecrawl.dev' })
    .max(2000)
    .refine((url) => !/[@?#]/.test(url), 'must have no credentials, query or fragment')
    .describe("The base URL of the provider's /v2 routes."),
  api_key: z
    .string()
    .trim()
    .regex(/^[!-~]{1,2000}$/, 'must be 1 to 2,000 printable ASCII characters without spaces')
    .describe("The account's key at that provider. No route returns it."),
  name: z
    .string()
    .regex(/^[\w.-]{1,64}$/, 'must be up to 64 letters, digits, dots, dashes or underscores')
    .default('firecrawl')
    .describe('The value of the provider field of jobs.'),
});

export type CrawlArguments = z.output<typeof crawlArgumentsSchema>;
export type MapArguments = z.output<typeof mapArgumentsSchema>;
export type ScrapeArguments = z.output<typeof scrapeArgumentsSchema>;
export type SearchArguments = z.output<typeof searchArgumentsSchema>;
export type SearchToolResult = z.output<typeof searchResultSchema>;
export type ToolPage = z.output<typeof pageSchema>;
export type ToolResult = z.output<
  typeof crawlResultSchema | typeof mapResultSchema | typeof scrapeResultSchema | typeof searchResultSchema
>;
export type ToolJob = z.output<typeof jobSchema> & { result: ToolResult | null };
export type ToolJobResult = Result<{ job: ToolJob }>;
