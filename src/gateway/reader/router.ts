import express, { Router } from 'express';
import type { GatewayDependencies } from '../dependencies.ts';
import { admitLargeBody, createAuthMiddleware, maxBodyBytes, sendFailure } from '../middleware/http.ts';
import { createAccountRouter } from './account-routes.ts';
import { createDownloadRouter } from './download-routes.ts';
import {
  buildBatchJobOptions,
  batchRequestSchema,
  buildCrawlJobOptions,
  crawlRequestSchema,
  buildMapJobOptions,
  mapRequestSchema,
} from './job-request.ts';
import {
  createCancelJobHandler,
  createListJobsHandler,
  createRetryJobHandler,
  createStartJobHandler,
  createJobStatusHandler,
} from './job-routes.ts';
import { createParseHandler, createReadHandler } from './read-routes.ts';
import { createSearchHandler } from './search-route.ts';

export function createReaderRouter(gateway: GatewayDependencies): Router {
  const requireApiKey = createAuthMiddleware(gateway.store.accounts, sendFailure);
  // Accept any Content-Type, because `curl -d` sends JSON as application/x-www-form-urlencoded.
  const jsonParser = express.json({ type: () => true, limit: 1_000_000 });
  const rawBodyParser = express.raw({ type: () => true, limit: maxBodyBytes });

  return Router()
    .get('/read', requireApiKey, createReadHandler(gateway))
    .post('/read', requireApiKey, jsonParser, createReadHandler(gateway))
    .post('/parse', requireApiKey, admitLargeBody, rawBodyParser, createParseHandler(gateway))
    .post(
      '/batch',
      requireApiKey,
      admitLargeBody,
      rawBodyParser,
      createStartJobHandler(gateway, batchRequestSchema, buildBatchJobOptions),
    )
    .post('/crawl', requireApiKey, jsonParser, createStartJobHandler(gateway, crawlRequestSchema, buildCrawlJobOptions))
    .post('/map', requireApiKey, jsonParser, createStartJobHandler(gateway, mapRequestSchema, buildMapJobOptions))
    .get('/search', requireApiKey, createSearchHandler(gateway))
    .post('/search', requireApiKey, jsonParser, createSearchHandler(gateway))
    .get('/jobs', requireApiKey, createListJobsHandler(gateway))
    .post('/jobs/:id/retry', requireApiKey, jsonParser, createRetryJobHandler(gateway))
    .get('/jobs/:id', requireApiKey, createJobStatusHandler(gateway))
    .delete('/jobs/:id', requireApiKey, createCancelJobHandler(gateway))
    .use(createDownloadRouter(gateway, requireApiKey))
    .use(createAccountRouter(gateway, requireApiKey));
}
