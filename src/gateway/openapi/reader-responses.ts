import * as z from 'zod';
import { type FailureCode, failures } from '../../core/failure.ts';
import { browserEngines, changeStatuses } from '../../core/page.ts';
import { warningCodes } from '../../core/warning.ts';

// Response schemas of the Reader API. test/gateway/openapi.test.ts validates real responses against them.

export const errorSchema = z.object({
  code: z.enum([...(Object.keys(failures) as FailureCode[]), 'conflict']),
  message: z.string().describe('A human-readable error message.'),
  target_status: z.int().optional().describe('The HTTP status that the site returned.'),
});

const signedUrlSchema = z.string().describe('A signed URL. It needs no API key and is valid for 24 hours.');
const createExtraSchema = <Schema extends z.ZodType>(schema: Schema, description: string): z.ZodOptional<Schema> =>
  schema.optional().describe(`${description} Present only if requested in \`extras\`.`);

export const pdfPagesSchema = z.array(z.object({ pageNumber: z.int(), markdown: z.string() }));

export const pdfBlocksSchema = z.array(
  z.object({
    pageNumber: z.int(),
    width: z.number().nullable().describe('In pixels at 200 dpi.'),
    height: z.number().nullable(),
    status: z.enum(['ok', 'partial', 'failed']),
    items: z.array(
      z.object({
        id: z.string(),
        type: z.string().describe('Such as `title`, `text`, `table` or `figure`.'),
        label: z.string(),
        content: z.string(),
        readingOrder: z.int(),
        bbox: z.array(z.number()).describe('`[x0, y0, x1, y1]` as fractions of the page size.'),
        markdownSpan: z.array(z.int()).nullable().describe('`[start, end)` in the Markdown, in UTF-16 units.'),
        source: z.enum(['native_text', 'full_page']),
        confidence: z.object({ layout: z.null(), ocr: z.number().nullable() }),
      }),
    ),
  }),
);

export const browserOutputFields = {
  screenshot: signedUrlSchema.optional(),
  actions: z
    .object({
      screenshots: z.array(signedUrlSchema),
      scrapes: z.array(z.object({ url: z.string(), html: z.string() })),
      javascriptReturns: z.array(z.object({ type: z.string(), value: z.unknown().optional() })),
      pdfs: z.array(signedUrlSchema),
    })
    .optional()
    .describe('The results of the actions.'),
};

const optionalStringSchema = z.string().optional();

export const llmOutputFields = {
  json: z.unknown().optional().describe('The data that the language model extracted.'),
  summary: optionalStringSchema,
  answer: optionalStringSchema.describe("The language model's answer to the question."),
};

export const pageResponseSchema = z.object({
  url: z.string().describe('The requested URL.'),
  final_url: z.string().describe('The final URL, after redirects.'),
  title: z.string().nullable(),
  content: z.string().describe('Markdown.'),
  truncated: z.boolean().describe('Whether `max_chars` truncated the content.'),
  total_chars: z.int().describe('The length of the content before truncation.'),
  next_offset: z.int().nullable().describe('The `offset` that continues a truncated page.'),
  passages: z.literal(true).optional().describe('Present if `content` is the passages that match `query`.'),
  content_hash: z.string().describe('The hex SHA-256 of the whole Markdown.'),
  fetched_at: z.iso.datetime().nullable().describe('When the page was read from the site.'),
  change: z
    .enum(changeStatuses)
    .optional()
    .describe('With `track_changes`: how the page differs from the baseline. A removed page has empty content.'),
  previous_url: optionalStringSchema.describe('In a tracked crawl: the `final_url` of a page that moved to this one.'),
  warnings: z
    .array(z.object({ code: z.enum(warningCodes), message: z.string() }))
    .describe('Content that the site or a limit withheld. Empty for a complete page.'),
  rendered: z.boolean().describe('Whether the page was rendered in a browser.'),
  engine: z.enum(browserEngines).optional().describe('The browser that rendered the page.'),
  reason: z.string().describe('Why a browser was or was not needed, such as `empty_shell`.'),
  credits: z.int().describe('The credits charged for the page.'),
  cached: z.boolean(),
  status: z.int().describe("The site's HTTP status."),
  content_type: z.string().describe('The media type detected from the content.'),
  metadata: z.object({
    description: optionalStringSchema,
    language: optionalStringSchema,
    author: optionalStringSchema,
    published: optionalStringSchema,
    site_name: optionalStringSchema,
    canonical_url: optionalStringSchema,
    favicon: optionalStringSchema,
    tags: z.record(z.string(), z.union([z.string(), z.array(z.string())])).describe('Every meta tag, by name.'),
  }),
  text: createExtraSchema(z.string(), 'The content without markup.'),
  html: createExtraSchema(z.string(), 'The content as HTML.'),
  raw_html: createExtraSchema(z.string(), 'The whole document.'),
  links: createExtraSchema(z.array(z.object({ url: z.string(), text: z.string() })), 'The links of the whole page.'),
  images: createExtraSchema(z.array(z.string()), 'The image URLs of the whole page.'),
  chunks: createExtraSchema(
    z.array(
      z.object({
        index: z.int(),
        content: z.string(),
        heading_path: z.array(z.string()),
        token_count: z.int(),
        start: z.int(),
        end: z.int(),
        url: z.string(),
      }),
    ),
    'The whole content, split for a retrieval index.',
  ),
  tables: createExtraSchema(
    z.array(z.object({ headers: z.array(z.string()), rows: z.array(z.array(z.string())) })),
    'The tables of the content.',
  ),
  structured_data: createExtraSchema(
    z.object({ json_ld: z.array(z.unknown()), microdata: z.array(z.unknown()) }),
    "The page's JSON-LD and microdata.",
  ),
  data: z.record(z.string(), z.unknown()).optional().describe('The values of `fields`.'),
  ...llmOutputFields,
  pdf: z
    .object({
      numPages: z.int().describe('The number of pages that were read.'),
      totalPages: z.int(),
      warning: optionalStringSchema.describe('Lists the pages whose text is missing, with the reason.'),
      pages: pdfPagesSchema.optional().describe('Present only if `extras` includes `pdf_pages`.'),
      blocks: pdfBlocksSchema.optional().describe('Present only if `extras` includes `pdf_blocks`.'),
    })
    .optional()
    .describe('Present only for a PDF.'),
  ...browserOutputFields,
});

const skippedCountsSchema = z.record(z.string(), z.int()).describe('The number of skipped URLs, by reason.');

export const siteLinksSchema = z.array(
  z.object({
    url: z.string(),
    title: optionalStringSchema,
    lastmod: optionalStringSchema.describe("The sitemap's modification date."),
  }),
);

export const mapResponseSchema = z.object({
  url: z.string(),
  final_url: z.string(),
  links: siteLinksSchema,
  complete: z.boolean().describe('False if a limit, the timeout or a failed request may have withheld URLs.'),
  skipped: skippedCountsSchema,
  credits: z.int(),
});

export const failedPageResponseSchema = z.object({
  url: z.string(),
  linked_from: optionalStringSchema.describe('In a crawl: the page or sitemap that linked to it.'),
  error: errorSchema,
  credits: z.literal(0),
});

export const jobResponseSchema = z.object({
  id: z.string(),
  kind: z.enum(['batch', 'crawl', 'map']),
  url: z.string().nullable().describe('The start URL of a crawl or map.'),
  status: z.enum(['running', 'completed', 'failed', 'cancelled']),
  reason: optionalStringSchema.describe('Why a failed job stopped, such as `insufficient_credits`.'),
  total: z.int().describe('The number of finished and pending pages. It increases as a crawl discovers links.'),
  completed: z.int(),
  failed: z.int(),
  not_read: z.int().describe('The number of pages that were unread when the job was cancelled or failed.'),
  with_warnings: z.int().describe('The number of completed pages that have a warning.'),
  changes: z
    .record(z.enum(changeStatuses), z.int())
    .optional()
    .describe('With `track_changes`: the number of completed pages, by `change`.'),
  url_count: z.int().optional().describe('The number of URLs of a completed map.'),
  credits: z.int().describe('The credits charged so far.'),
  skipped: skippedCountsSchema,
  created_at: z.iso.datetime(),
  ended_at: z.iso.datetime().nullable(),
  expires_at: z.iso.datetime().nullable().describe('When the results are deleted.'),
});

export const baselineResponseSchema = z.object({
  name: z.string(),
  page_count: z.int(),
  bytes: z.int().describe("Its share of the account's storage quota."),
  updated_at: z.iso.datetime(),
});

export type BaselineResponse = z.output<typeof baselineResponseSchema>;
export type FailedPageResponse = z.output<typeof failedPageResponseSchema>;
export type MapResponse = z.output<typeof mapResponseSchema>;
export type PageResponse = z.output<typeof pageResponseSchema>;
export type JobResponse = z.output<typeof jobResponseSchema>;
