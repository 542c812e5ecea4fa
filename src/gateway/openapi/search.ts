import * as z from 'zod';
import { searchRequestSchema as firecrawlSearchRequestSchema } from '../firecrawl/search-route.ts';
import { searchRequestSchema } from '../reader/search-request.ts';
import { createSuccessSchema, firecrawlDocumentSchema } from './firecrawl-responses.ts';
import { commonErrors } from './errors.ts';
import type { Operation, Section } from './operation.ts';
import { errorSchema, pageResponseSchema } from './reader-responses.ts';

const optionalStringSchema = z.string().optional();
const hitFields = { position: z.int().describe('The rank, from 1.'), url: z.string(), title: z.string() };

const searchResponseSchema = z.object({
  query: z.string(),
  credits: z.int().describe('The credits charged for the search and its pages.'),
  warnings: z.array(z.string()).describe('Why results are missing.'),
  results: z.array(
    z.object({
      ...hitFields,
      description: z.string(),
      published: optionalStringSchema,
      image_url: optionalStringSchema,
      page: pageResponseSchema.optional(),
      error: errorSchema.optional().describe('With `read`: why the page was not read.'),
    }),
  ),
});

export type SearchResponse = z.output<typeof searchResponseSchema>;

const firecrawlResultsSchema = z
  .array(
    firecrawlDocumentSchema.partial().extend({
      ...hitFields,
      description: optionalStringSchema,
      snippet: optionalStringSchema,
      date: optionalStringSchema,
      imageUrl: optionalStringSchema,
    }),
  )
  .optional();

const commonProperties = {
  summary: 'Search the web',
  description: 'Requires `LEAFMILL_SEARXNG_URL`. Costs 1 credit, plus the price of each page that is read.',
  example: { query: 'postgresql wal_writer_delay' },
};

const readerProperties: Pick<Operation, 'responses' | 'errors'> = {
  responses: { 200: ['The results.', searchResponseSchema] },
  errors: ['insufficient_credits', 'concurrency_limit', 'search_failed', 'fetch_timeout'],
};

export const searchSection: Section = {
  name: 'Search',
  description: "Searches the web through the operator's SearXNG, and can read the results.",
  security: 'apiKey',
  errors: commonErrors,
  operations: [
    { id: 'search', route: 'GET /api/v1/search', query: searchRequestSchema, ...commonProperties, ...readerProperties },
    {
      id: 'searchWithBody',
      route: 'POST /api/v1/search',
      body: searchRequestSchema,
      ...commonProperties,
      ...readerProperties,
    },
  ],
};

export const firecrawlSearchOperation: Operation = {
  id: 'firecrawlSearch',
  route: 'POST /v2/search',
  body: firecrawlSearchRequestSchema,
  ...commonProperties,
  responses: {
    200: [
      'The results, by source.',
      createSuccessSchema({
        id: z.string(),
        data: z.object({ web: firecrawlResultsSchema, news: firecrawlResultsSchema, images: firecrawlResultsSchema }),
        creditsUsed: z.int(),
        warning: optionalStringSchema,
      }),
    ],
  },
};
