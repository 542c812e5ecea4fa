import * as z from 'zod';
import {
  batchRequestSchema,
  crawlRequestSchema,
  mapRequestSchema,
  statusRequestSchema,
} from '../firecrawl/job-request.ts';
import { scrapeRequestSchema } from '../firecrawl/scrape-request.ts';
import { webhookSecretRequestSchema } from '../firecrawl/team-routes.ts';
import * as schemas from './firecrawl-responses.ts';
import type { Operation, Section } from './operation.ts';
import { binarySchema } from './reader.ts';
import { firecrawlSearchOperation } from './search.ts';

const { createSuccessSchema, firecrawlErrorSchema } = schemas;
const documentResponseSchema = createSuccessSchema({ data: schemas.firecrawlDocumentSchema });
const secretResponseSchema = createSuccessSchema({ secret: z.string() });
const idempotencyHeaders = { 'x-idempotency-key': 'A repeated request with the same key returns the existing job.' };

function createGetOperation(
  id: string,
  path: string,
  summary: string,
  responseSchema: z.ZodType,
  query?: z.ZodType,
): Operation {
  return {
    id: `firecrawl${id}`,
    route: `GET /v2/${path}`,
    summary,
    query,
    responses: { 200: ['Success.', responseSchema] },
  };
}

function createJobOperations(kind: 'Batch' | 'Crawl', path: string): Operation[] {
  const name = kind.toLowerCase();
  return [
    {
      ...createGetOperation(
        `Get${kind}`,
        `${path}/{id}`,
        `Get a ${name}`,
        schemas.jobStatusSchema,
        statusRequestSchema,
      ),
      description: 'A WebSocket connection to the same URL streams each document as it completes.',
    },
    createGetOperation(`Get${kind}Errors`, `${path}/{id}/errors`, `Get a ${name}'s errors`, schemas.jobErrorsSchema),
    {
      id: `firecrawlCancel${kind}`,
      route: `DELETE /v2/${path}/{id}`,
      summary: `Cancel a ${name}`,
      responses: {
        200: ['The final job status.', createSuccessSchema({ status: z.string() })],
        409: ['The job is a crawl that has already ended.', firecrawlErrorSchema],
      },
    },
  ];
}

export const firecrawlSection: Section = {
  name: 'Firecrawl v2',
  description: "For Firecrawl's SDKs and its MCP server: set their API URL to this server.",
  security: 'apiKey',
  errorResponses: {
    400: ['The request is invalid or unsupported, or the site denied access.', firecrawlErrorSchema],
    401: ['The API key is missing, invalid or revoked.', firecrawlErrorSchema],
    402: ['The account has insufficient credits.', firecrawlErrorSchema],
    404: ['The job does not exist.', firecrawlErrorSchema],
    408: ['The request exceeded its timeout.', firecrawlErrorSchema],
    429: ['The account has reached its concurrency limit.', firecrawlErrorSchema],
    500: ['The fetch failed, or Leafmill had an internal error. Retryable.', firecrawlErrorSchema],
  },
  operations: [
    {
      id: 'firecrawlScrape',
      route: 'POST /v2/scrape',
      summary: 'Scrape a page',
      body: scrapeRequestSchema,
      example: { url: 'https://example.com/', formats: ['markdown', 'links'] },
      responses: { 200: ['The document.', documentResponseSchema] },
    },
    {
      id: 'firecrawlParse',
      route: 'POST /v2/parse',
      summary: 'Parse a file',
      body: {
        'multipart/form-data': z.object({
          file: binarySchema,
          options: z.string().optional().describe('The scrape options, as JSON.'),
        }),
      },
      responses: { 200: ['The document.', documentResponseSchema] },
    },
    createGetOperation('ListFormats', 'parse/formats', 'List file formats', schemas.uploadFormatsSchema),
    firecrawlSearchOperation,
    {
      id: 'firecrawlMap',
      route: 'POST /v2/map',
      summary: 'Map a site',
      body: mapRequestSchema,
      example: { url: 'https://example.com/' },
      responses: { 200: ["The site's URLs.", schemas.mapResultSchema] },
    },
    {
      id: 'firecrawlStartBatch',
      route: 'POST /v2/batch/scrape',
      summary: 'Start a batch',
      headers: idempotencyHeaders,
      body: batchRequestSchema,
      example: { urls: ['https://example.com/a', 'https://example.com/b'] },
      responses: {
        200: [
          'The job has started.',
          createSuccessSchema({ ...schemas.startedJobFields, invalidURLs: z.array(z.string()).optional() }),
        ],
      },
    },
    ...createJobOperations('Batch', 'batch/scrape'),
    {
      id: 'firecrawlStartCrawl',
      route: 'POST /v2/crawl',
      summary: 'Start a crawl',
      headers: idempotencyHeaders,
      body: crawlRequestSchema,
      example: { url: 'https://example.com/docs/', limit: 50 },
      responses: {
        200: ['The job has started.', createSuccessSchema(schemas.startedJobFields)],
      },
    },
    ...createJobOperations('Crawl', 'crawl'),
    createGetOperation('ListActiveCrawls', 'crawl/active', 'List running crawls', schemas.activeCrawlsSchema),
    createGetOperation('ListOngoingCrawls', 'crawl/ongoing', 'List running crawls (alias)', schemas.activeCrawlsSchema),
    createGetOperation('GetCredits', 'team/credit-usage', 'Get the balance', schemas.creditUsageSchema),
    createGetOperation(
      'GetPastUsage',
      'team/credit-usage/historical',
      'Get monthly usage',
      schemas.historicalUsageSchema,
      z.object({ byApiKey: z.boolean().default(false) }),
    ),
    createGetOperation(
      'GetConcurrency',
      'concurrency-check',
      'Get concurrency',
      createSuccessSchema({ concurrency: z.int(), maxConcurrency: z.int() }),
    ),
    createGetOperation('GetQueue', 'team/queue-status', 'Get the queue status', schemas.queueStatusSchema),
    createGetOperation('GetWebhookSecret', 'team/webhook-secret', 'Get the webhook secret', secretResponseSchema),
    {
      id: 'firecrawlSetWebhookSecret',
      route: 'POST /v2/team/webhook-secret',
      summary: 'Set the webhook secret',
      body: webhookSecretRequestSchema,
      example: {},
      responses: { 200: ['The new webhook signing secret.', secretResponseSchema] },
    },
  ],
};
