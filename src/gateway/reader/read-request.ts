import * as z from 'zod';
import { buildLlmOptions, jsonOptionsSchema, promptSchema } from '../../core/llm-options.ts';
import { defaultPassageChars, hasNoOffsetWithQuery, offsetWithQueryMessage, querySchema } from '../../core/query.ts';
import { requiresBrowser, type Extra, type ExtractOptions, type ReadOptions } from '../../core/options.ts';
import {
  actionListSchema,
  baselineNameSchema,
  browserSelectorSchema,
  fieldSelectorsSchema,
  requestHeadersSchema,
} from '../schemas/page-fields.ts';
import { selectorListSchema } from '../../extract/selector-schema.ts';

const extrasByParamName = {
  text: 'text',
  html: 'html',
  raw_html: 'rawHtml',
  links: 'links',
  images: 'images',
  structured_data: 'structuredData',
  chunks: 'anchors',
} as const satisfies Record<string, Extra>;

const contentFields = {
  max_chars: z.int().min(1).optional().describe('Truncate the content after this many characters.'),
  timeout: z.number().positive().max(60).default(30).describe('Seconds for the whole read.'),
  mode: z
    .enum(['main', 'article', 'full'])
    .default('main')
    .describe("The main content, Readability's article, or the whole page."),
  keep: selectorListSchema
    .default([])
    .describe('CSS selectors of the elements to extract instead of the main content.'),
  remove: selectorListSchema.default([]).describe('CSS selectors of the elements to remove.'),
  links: z.boolean().default(true).describe('If false, links are written as plain text.'),
  images: z.boolean().default(true).describe('If false, images are omitted.'),
  extras: z
    .array(
      z.enum([
        'text',
        'html',
        'raw_html',
        'links',
        'images',
        'chunks',
        'tables',
        'structured_data',
        'pdf_pages',
        'pdf_blocks',
      ]),
    )
    .default([])
    .describe('Additional response fields.'),
  chunk_tokens: z.int().min(32).max(32_768).default(512).describe('The maximum size of a chunk, with `extras=chunks`.'),
  query: querySchema
    .optional()
    .describe(`Return the passages that match best, within \`max_chars\` (default ${defaultPassageChars}).`),
  fields: fieldSelectorsSchema
    .optional()
    .describe(
      'Names with a CSS selector, or with `{selector, all, attribute, fields}`. Their values are returned in `data`.',
    ),
  json: jsonOptionsSchema.optional().describe("Extract data into `json`, with the operator's language model."),
  summary: z.boolean().optional().describe("Summarize the page into `summary`, with the operator's language model."),
  question: promptSchema.optional().describe("Answer this into `answer`, with the operator's language model."),
  pdf_max_pages: z.int().min(1).optional().describe('Read only the first pages of a PDF.'),
};

export const pageFields = {
  ...contentFields,
  render: z.enum(['auto', 'always', 'never']).default('auto').describe('When to use a browser.'),
  max_age: z.number().min(0).default(0).describe('Accept a cached page up to this many seconds old.'),
  track_changes: baselineNameSchema
    .optional()
    .describe('The name of a baseline. Each page is compared with its last read under this name, and has `change`.'),
  headers: requestHeadersSchema.optional().describe("Request headers, sent only to the URL's own origin."),
  wait_for: browserSelectorSchema.optional().describe('A CSS selector to wait for in the browser.'),
  wait: z.number().min(0).max(60).optional().describe('Seconds to wait in the browser after the content is stable.'),
  mobile: z.boolean().optional().describe('Render in a mobile viewport.'),
  screenshot: z.enum(['viewport', 'full_page']).optional().describe('Take a screenshot.'),
  actions: actionListSchema.optional().describe('Browser actions to run before extraction.'),
};

const offsetSchema = z.int().min(0).default(0).describe('Start at this character, to continue a truncated page.');
export const urlSchema = z.string().describe('An http or https URL. Without a scheme, https is assumed.');

type ContentFields = z.output<z.ZodObject<typeof contentFields>>;
export type PageFields = z.output<z.ZodObject<typeof pageFields>>;

/** Adds an issue to `context` for each combination of contradictory fields. */
export function validatePageFields(fields: PageFields, context: z.RefinementCtx): void {
  if (fields.render === 'never' && requiresBrowser(buildReadOptions(fields))) {
    context.addIssue('render is "never", but wait_for, wait, mobile, screenshot and actions need a browser.');
  }
  if ((fields.wait ?? 0) >= fields.timeout) {
    context.addIssue(`wait (${fields.wait ?? 0} s) must be shorter than timeout (${fields.timeout} s).`);
  }
}

export const readRequestSchema = z
  .strictObject({ url: urlSchema, offset: offsetSchema, ...pageFields })
  .superRefine(validatePageFields)
  .refine(hasNoOffsetWithQuery, offsetWithQueryMessage);

export const parseRequestSchema = z
  .strictObject({
    url: z
      .url({ protocol: /^https?$/ })
      .optional()
      .describe('The base URL for relative links in the file.'),
    offset: offsetSchema,
    ...contentFields,
  })
  .refine(hasNoOffsetWithQuery, offsetWithQueryMessage);

function buildExtractOptions(fields: ContentFields): ExtractOptions {
  const { mode, keep, remove, links, images } = fields;
  const extras = fields.extras.flatMap(
    (name): Extra | never[] => extrasByParamName[name as keyof typeof extrasByParamName] ?? [],
  );
  const pdf = {
    maxPages: fields.pdf_max_pages,
    pages: fields.extras.includes('pdf_pages'),
    blocks: fields.extras.includes('pdf_blocks'),
  };
  return {
    mode,
    keep,
    remove,
    links,
    images,
    extras: fields.query && !extras.includes('anchors') ? [...extras, 'anchors'] : extras,
    pdf,
    fields: fields.fields,
  };
}

/** Builds the options that a read and an upload share. */
export function buildContentOptions(
  fields: ContentFields,
): Pick<ReadOptions, 'extract' | 'derived' | 'llm' | 'timeoutMs'> {
  const { query, extras, max_chars: maxChars = defaultPassageChars } = fields;
  return {
    timeoutMs: fields.timeout * 1000,
    extract: buildExtractOptions(fields),
    llm: buildLlmOptions(fields),
    derived: {
      chunkTokens: extras.includes('chunks') ? fields.chunk_tokens : undefined,
      passages: query ? { query, maxChars } : undefined,
      tables: extras.includes('tables') || undefined,
    },
  };
}

export function buildReadOptions(fields: PageFields): ReadOptions {
  const { screenshot, wait, mobile } = fields;
  return {
    ...buildContentOptions(fields),
    render: fields.render,
    headers: fields.headers ?? {},
    maxAgeMs: fields.max_age * 1000,
    storeInCache: true,
    tracking: fields.track_changes === undefined ? undefined : { name: fields.track_changes },
    browser: {
      waitFor: fields.wait_for,
      waitMs: wait && wait * 1000,
      mobile,
      screenshot: screenshot && { fullPage: screenshot === 'full_page' },
      actions: fields.actions,
    },
  };
}
