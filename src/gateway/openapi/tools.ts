import * as z from 'zod';
import {
  crawlJobSchema,
  crawlToolRequestSchema,
  mapJobSchema,
  mapToolRequestSchema,
  providerRequestSchema,
  scrapeJobSchema,
  scrapeToolRequestSchema,
  searchJobSchema,
  searchToolRequestSchema,
} from '../../tools/schemas.ts';
import { commonErrors, readErrors, startJobErrors } from './errors.ts';
import type { Operation, Section } from './operation.ts';

const anyJobSchema = z.union([crawlJobSchema, mapJobSchema, scrapeJobSchema]);
const providerSchema = z.object({ name: z.string(), base_url: z.string() });
const jsonRpcSchema = z.record(z.string(), z.unknown());
const preferHeaders = {
  Prefer: '`wait=N` waits up to N seconds, at most 60, for the job to end. `respond-async` does not wait.',
};

function createJobResponses(jobSchema: z.ZodType): Operation['responses'] {
  return {
    200: ['The job has ended.', jobSchema],
    202: ['The job is still running. Poll the URL in `Location`.', jobSchema],
  };
}

export const toolsSection: Section = {
  name: 'Tools',
  description: 'Tools for AI agents, over plain HTTP and over MCP.',
  security: 'apiKey',
  errors: commonErrors,
  operations: [
    {
      id: 'webScrape',
      route: 'POST /v1/tools/web_scrape',
      summary: 'Read a page',
      body: scrapeToolRequestSchema,
      example: { arguments: { url: 'https://example.com/' } },
      responses: { 200: ['The job, which has ended.', scrapeJobSchema] },
      errors: readErrors,
    },
    {
      id: 'webSearch',
      route: 'POST /v1/tools/web_search',
      summary: 'Search the web',
      description: 'Requires `LEAFMILL_SEARXNG_URL`.',
      body: searchToolRequestSchema,
      example: { arguments: { query: 'postgresql wal_writer_delay' } },
      responses: { 200: ['The job, which has ended.', searchJobSchema] },
      errors: ['insufficient_credits', 'search_failed', 'fetch_timeout'],
    },
    {
      id: 'webCrawl',
      route: 'POST /v1/tools/web_crawl',
      summary: 'Crawl a site',
      headers: preferHeaders,
      body: crawlToolRequestSchema,
      example: { arguments: { url: 'https://example.com/docs/', instructions: 'rate limits and quotas' } },
      responses: createJobResponses(crawlJobSchema),
      errors: startJobErrors,
    },
    {
      id: 'webMap',
      route: 'POST /v1/tools/web_map',
      summary: 'Map a site',
      headers: preferHeaders,
      body: mapToolRequestSchema,
      example: { arguments: { url: 'https://example.com/' } },
      responses: createJobResponses(mapJobSchema),
      errors: startJobErrors,
    },
    {
      id: 'getToolJob',
      route: 'GET /v1/tools/jobs/{id}',
      summary: 'Get a job',
      headers: preferHeaders,
      responses: { 200: ['The job.', anyJobSchema] },
      errors: ['not_found'],
    },
    {
      id: 'cancelToolJob',
      route: 'DELETE /v1/tools/jobs/{id}',
      summary: 'Cancel a job',
      responses: createJobResponses(anyJobSchema),
      errors: ['not_found'],
    },
    {
      id: 'setProvider',
      route: 'PUT /v1/tools/provider',
      summary: 'Store a provider key',
      description: "The account's own key for an external provider. Crawls that it runs cost no credits.",
      body: providerRequestSchema,
      example: { base_url: 'https://provider.example.com', api_key: 'PROVIDER_KEY' },
      responses: { 200: ['The provider.', providerSchema] },
    },
    {
      id: 'getProvider',
      route: 'GET /v1/tools/provider',
      summary: 'Get the provider',
      responses: { 200: ['The provider, without its key.', providerSchema] },
      errors: ['not_found'],
    },
    {
      id: 'deleteProvider',
      route: 'DELETE /v1/tools/provider',
      summary: 'Delete the provider key',
      responses: { 204: ['The provider key was deleted.'] },
    },
    {
      id: 'mcp',
      route: 'POST /mcp',
      summary: 'Call the tools over MCP',
      description:
        "The Model Context Protocol's Streamable HTTP transport. Configure an MCP client with this URL and an API key.",
      body: jsonRpcSchema,
      example: { jsonrpc: '2.0', id: 1, method: 'tools/list' },
      responses: {
        200: ['The JSON-RPC response.', { 'application/json': jsonRpcSchema, 'text/event-stream': z.string() }],
        202: ['The notification was accepted.'],
      },
    },
  ],
};
