import { randomUUID } from 'node:crypto';
import type { RequestHandler } from 'express';
import * as z from 'zod';
import { validateParams } from '../../core/validation.ts';
import {
  domainListSchema,
  searchLanguageSchema,
  searchLimitSchema,
  searchQuerySchema,
} from '../../providers/search-fields.ts';
import type { SearchOptions, SearchResult } from '../../providers/search-service.ts';
import { searchCategories } from '../../providers/searxng-client.ts';
import type { GatewayDependencies } from '../dependencies.ts';
import { createRequestFileUrlSigner, type FileUrlSigner } from '../files.ts';
import { createDisconnectSignal, getCaller } from '../middleware/http.ts';
import { serializeDocument } from './document.ts';
import { sendError } from './errors.ts';
import {
  commonFields,
  createObjectSchema,
  createShorthandSchema,
  ignoredOptionSchema,
  timeoutSchema,
} from './schema.ts';
import { buildDocumentOptions, buildReadOptions, type ScrapeOptions, scrapeOptionsSchema } from './scrape-request.ts';

const timeRangesByTbs = { '': undefined, 'qdr:d': 'day', 'qdr:w': 'week', 'qdr:m': 'month', 'qdr:y': 'year' } as const;

/** firecrawl-mcp adds the source `alexandria`, Firecrawl's catalog of tools, to every search. It has no results here. */
const sourceSchema = createShorthandSchema(
  'type',
  createObjectSchema({ type: z.enum([...searchCategories, 'alexandria']) }),
);

const createEmptyListSchema = (reason: string): z.ZodOptional<z.ZodType> =>
  z.array(z.unknown()).max(0, `is not supported: ${reason}`).optional().describe(`Not supported: ${reason}.`);

export const searchRequestSchema = createObjectSchema({
  ...commonFields,
  query: searchQuerySchema,
  limit: searchLimitSchema.default(5).describe('Per source.'),
  sources: z
    .array(sourceSchema)
    .max(10)
    .refine((sources) => sources.some(({ type }) => type !== 'alexandria'), 'must include web, news or images')
    .default([{ type: 'web' }]),
  includeDomains: domainListSchema.optional(),
  excludeDomains: domainListSchema.optional(),
  tbs: z.enum(Object.keys(timeRangesByTbs) as (keyof typeof timeRangesByTbs)[]).default(''),
  lang: searchLanguageSchema.optional(),
  location: z.string().max(200).optional().describe('Has no effect, and adds a warning.'),
  country: z.string().max(100).optional().describe('Has no effect, and adds a warning.'),
  timeout: timeoutSchema,
  scrapeOptions: scrapeOptionsSchema.optional().describe('With `formats`, each web and news result is read.'),
  categories: createEmptyListSchema('use includeDomains instead'),
  enterprise: createEmptyListSchema('queries are sent to the engines of SearXNG'),
  ignoreInvalidURLs: ignoredOptionSchema,
  highlights: ignoredOptionSchema,
  domainTools: ignoredOptionSchema,
  toolDetail: ignoredOptionSchema,
});

function buildSearchOptions(params: z.output<typeof searchRequestSchema>): SearchOptions {
  const { query, limit, includeDomains, excludeDomains, scrapeOptions } = params;
  return {
    query,
    limit,
    includeDomains,
    excludeDomains,
    categories: searchCategories.filter((category) => params.sources.some(({ type }) => type === category)),
    language: params.lang,
    timeRange: timeRangesByTbs[params.tbs],
    timeoutMs: params.timeout,
    read: scrapeOptions?.formats?.length ? buildReadOptions(scrapeOptions) : undefined,
  };
}

function serializeResult(
  { category, url, title, description, position, published, imageUrl, read }: SearchResult,
  scrapeOptions: ScrapeOptions | undefined,
  signFileUrl: FileUrlSigner,
): object {
  const categoryFields = {
    web: { description },
    news: { snippet: description, date: published, imageUrl },
    images: { imageUrl },
  }[category];
  const document =
    read?.ok &&
    serializeDocument({ ...read, id: randomUUID(), url }, buildDocumentOptions(scrapeOptions!), signFileUrl);
  return { url, title, position, ...categoryFields, ...document };
}

export function createSearchHandler(gateway: GatewayDependencies): RequestHandler {
  return async (req, res) => {
    const params = validateParams(searchRequestSchema, req.body ?? {});
    if (!params.ok) return sendError(res, params);
    const { scrapeOptions, location, country } = params.value;
    const options = buildSearchOptions(params.value);
    const context = { caller: getCaller(res), signal: createDisconnectSignal(res), waitForSlot: true };
    const search = await gateway.searchService.searchWeb(context, options);
    if (!search.ok) return sendError(res, search);

    const signFileUrl = createRequestFileUrlSigner(gateway, req);
    const data: Record<string, object[]> = Object.fromEntries(options.categories.map((category) => [category, []]));
    const warnings = [...search.warnings];
    for (const result of search.results) {
      data[result.category]!.push(serializeResult(result, scrapeOptions, signFileUrl));
      if (result.read?.ok === false) warnings.push(`${result.url} was not read: ${result.read.failure.message}`);
    }
    if (location || country) warnings.push('location and country had no effect: SearXNG has no such parameters.');
    const warning = warnings.join(' ') || undefined;
    res.json({ success: true, id: randomUUID(), data, creditsUsed: search.credits, warning });
  };
}
