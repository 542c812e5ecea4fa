import * as z from 'zod';
import { keyRequestSchema, usageRequestSchema } from '../../accounts/account-service.ts';
import {
  accountResponseSchema,
  keyResponseSchema,
  newKeyResponseSchema,
  usageResponseSchema,
} from '../../accounts/serializers.ts';
import { downloadRequestSchema, downloadTokenResponseSchema } from '../reader/download-routes.ts';
import {
  batchRequestSchema,
  cancelRequestSchema,
  crawlRequestSchema,
  listJobsRequestSchema,
  mapRequestSchema,
  retryRequestSchema,
  revokeKeyRequestSchema,
  statusRequestSchema,
} from '../reader/job-request.ts';
import { parseRequestSchema, readRequestSchema } from '../reader/read-request.ts';
import { commonErrors, readErrors, startJobErrors } from './errors.ts';
import type { Operation, Section } from './operation.ts';
import {
  baselineResponseSchema,
  failedPageResponseSchema,
  jobResponseSchema,
  mapResponseSchema,
  pageResponseSchema,
} from './reader-responses.ts';

export const binarySchema = z.string().meta({ format: 'binary' });
export const accountWithKeysSchema = accountResponseSchema.extend({ keys: z.array(keyResponseSchema) });

const pageResponses: Operation['responses'] = {
  200: [
    'The page. With `Accept: text/markdown`, only its content, with the headers `Leafmill-Credits`, ' +
      '`Leafmill-Total-Chars`, `Leafmill-Next-Offset` and `Leafmill-Warnings`.',
    { 'application/json': pageResponseSchema, 'text/markdown': z.string() },
  ],
};

const startJobResponses: Pick<Operation, 'responses' | 'errors'> = {
  responses: { 202: ['The job has started.', z.object({ id: z.string() })] },
  errors: startJobErrors,
};

const jobWithResultsSchema = jobResponseSchema.extend({
  results: z
    .array(z.union([pageResponseSchema, mapResponseSchema, failedPageResponseSchema]))
    .describe('In completion order.'),
  cursor: z
    .string()
    .nullable()
    .describe('The cursor of the next page. Null when the job has ended and all results have been returned.'),
});

const jobListSchema = z.object({
  jobs: z.array(jobResponseSchema),
  cursor: z.string().nullish().describe('With `status`: the cursor of the next page, or null if no job remains.'),
});

export const readerSection: Section = {
  name: 'Reader',
  description:
    'Reads one page, a list of pages or a whole site. A static page, a document or a map costs 1 credit, and a ' +
    'rendered page 2. Failures are not charged.',
  security: 'apiKey',
  errors: commonErrors,
  operations: [
    {
      id: 'read',
      route: 'GET /api/v1/read',
      summary: 'Read a page',
      description: 'Repeat a parameter to pass a list. `headers` and `actions` require POST.',
      query: readRequestSchema,
      example: { url: 'https://example.com/' },
      responses: pageResponses,
      errors: readErrors,
    },
    {
      id: 'readByPost',
      route: 'POST /api/v1/read',
      summary: 'Read a page, with JSON options',
      body: readRequestSchema,
      example: { url: 'https://example.com/', extras: ['links'] },
      responses: pageResponses,
      errors: readErrors,
    },
    {
      id: 'parse',
      route: 'POST /api/v1/parse',
      summary: 'Read a file',
      description: 'The body is the file itself: a PDF, a Word document, HTML or text.',
      query: parseRequestSchema,
      body: { 'application/octet-stream': binarySchema },
      responses: pageResponses,
      errors: ['insufficient_credits', 'concurrency_limit', 'unsupported_content', 'target_refused', 'fetch_timeout'],
    },
    {
      id: 'startBatch',
      route: 'POST /api/v1/batch',
      summary: 'Start a batch',
      description:
        'The body may also be a text or CSV file of URLs. In that case, pass the options in the query string.',
      body: { 'application/json': batchRequestSchema, 'text/plain': z.string(), 'text/csv': z.string() },
      example: { urls: ['https://example.com/a', 'https://example.com/b'] },
      ...startJobResponses,
    },
    {
      id: 'startCrawl',
      route: 'POST /api/v1/crawl',
      summary: 'Start a crawl',
      description: 'Reads the start page and the pages in its directory and subdirectories.',
      body: crawlRequestSchema,
      example: { url: 'https://example.com/docs/', max_pages: 50 },
      ...startJobResponses,
    },
    {
      id: 'startMap',
      route: 'POST /api/v1/map',
      summary: 'Start a map',
      description: "Lists a site's URLs, as a job with one result.",
      body: mapRequestSchema,
      example: { url: 'https://example.com/' },
      ...startJobResponses,
    },
    {
      id: 'listJobs',
      route: 'GET /api/v1/jobs',
      summary: 'List jobs',
      query: listJobsRequestSchema,
      example: { status: 'all' },
      responses: { 200: ["The account's jobs that have not expired.", jobListSchema] },
    },
    {
      id: 'retryJob',
      route: 'POST /api/v1/jobs/{id}/retry',
      summary: 'Retry a job',
      description: 'Starts a new job of the failed and unread pages of a job that has ended, with the same options.',
      body: retryRequestSchema,
      example: {},
      responses: startJobResponses.responses,
      errors: [...startJobErrors, 'not_found'],
    },
    {
      id: 'getJob',
      route: 'GET /api/v1/jobs/{id}',
      summary: 'Get a job and its results',
      description:
        'With `Accept: application/x-ndjson` results are streamed as they complete, one per line, each with the `cursor` ' +
        'to resume after it. A job status line is sent while the stream is idle, and at the end.',
      query: statusRequestSchema,
      responses: {
        200: ['The job.', { 'application/json': jobWithResultsSchema, 'application/x-ndjson': z.string() }],
      },
      errors: ['not_found'],
    },
    {
      id: 'downloadJob',
      route: 'GET /api/v1/jobs/{id}/download',
      summary: 'Download a job',
      description: 'Returns all results that the job has now, as one file. An error during the transfer aborts it.',
      query: downloadRequestSchema,
      example: { format: 'zip' },
      responses: { 200: ['The file.', { 'application/zip': binarySchema, 'application/x-ndjson': z.string() }] },
      errors: ['not_found'],
    },
    {
      id: 'createDownloadToken',
      route: 'POST /api/v1/jobs/{id}/download-token',
      summary: 'Create a download token',
      description: 'For a browser, which cannot send the `Authorization` header when it follows a link.',
      responses: { 201: ['The token.', downloadTokenResponseSchema] },
      errors: ['not_found'],
    },
    {
      id: 'cancelJob',
      route: 'DELETE /api/v1/jobs/{id}',
      summary: 'Cancel a job',
      description: 'Existing results are retained. Cancelling a job that has ended has no effect.',
      query: cancelRequestSchema,
      responses: { 200: ['The job.', jobResponseSchema] },
      errors: ['not_found'],
    },
    {
      id: 'listBaselines',
      route: 'GET /api/v1/baselines',
      summary: 'List baselines',
      responses: {
        200: ["The account's baselines, by name.", z.object({ baselines: z.array(baselineResponseSchema) })],
      },
    },
    {
      id: 'deleteBaseline',
      route: 'DELETE /api/v1/baselines/{name}',
      summary: 'Delete a baseline',
      description: 'Frees its storage. The next run under this name reports every page as new.',
      responses: { 200: ['The baseline is deleted.', z.object({ name: z.string(), deleted: z.literal(true) })] },
      errors: ['not_found'],
    },
    {
      id: 'getOwnAccount',
      route: 'GET /api/v1/account',
      summary: 'Get the balance and limits',
      responses: { 200: ["The key's account.", accountResponseSchema] },
    },
    {
      id: 'getOwnUsage',
      route: 'GET /api/v1/account/usage',
      summary: 'Get daily usage',
      query: usageRequestSchema,
      responses: { 200: ['The credits charged.', usageResponseSchema] },
    },
    {
      id: 'listOwnKeys',
      route: 'GET /api/v1/account/keys',
      summary: 'List keys',
      responses: { 200: ["The account's keys, oldest first.", z.object({ keys: z.array(keyResponseSchema) })] },
    },
    {
      id: 'createOwnKey',
      route: 'POST /api/v1/account/keys',
      summary: 'Create a key',
      body: keyRequestSchema,
      example: { label: 'nightly import' },
      responses: { 201: ['The new key.', newKeyResponseSchema] },
    },
    {
      id: 'revokeOwnKey',
      route: 'DELETE /api/v1/account/keys/{id}',
      summary: 'Revoke a key',
      description: "The account's last key cannot be revoked through this route.",
      query: revokeKeyRequestSchema,
      responses: { 200: ['The account and its keys.', accountWithKeysSchema] },
      errors: ['invalid_parameter', 'not_found'],
    },
  ],
};
