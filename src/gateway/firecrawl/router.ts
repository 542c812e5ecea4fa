import express, { Router } from 'express';
import type { GatewayDependencies } from '../dependencies.ts';
import {
  admitLargeBody,
  createAuthMiddleware,
  createErrorHandler,
  maxBodyBytes,
  createNotFoundHandler,
} from '../middleware/http.ts';
import { sendError } from './errors.ts';
import { rejectUnsupportedRoutes } from './unsupported-routes.ts';
import { createMapHandler } from './map-route.ts';
import { createParseHandler, createScrapeHandler } from './scrape-routes.ts';
import { createSearchHandler } from './search-route.ts';
import { createStartBatchHandler, createStartCrawlHandler } from './start-routes.ts';
import {
  createActiveCrawlsHandler,
  createCancelHandler,
  createJobErrorsHandler,
  createStatusHandler,
} from './status-routes.ts';
import { createTeamRouter } from './team-routes.ts';
import { uploadFormats } from './upload.ts';
import { createWatchHandler } from './watcher.ts';

const jobPaths = ['/crawl/:id', '/batch/scrape/:id'];
const errorPaths = jobPaths.map((path) => `${path}/errors`);
const parseFormats = uploadFormats.map((format) => ({ ...format, kind: 'document', available: true }));

export function createFirecrawlRouter(gateway: GatewayDependencies): Router {
  const jsonParser = express.json({ type: () => true, limit: 1_000_000 });
  const largeJsonParser = express.json({ type: () => true, limit: maxBodyBytes });

  return Router()
    .use(rejectUnsupportedRoutes, createAuthMiddleware(gateway.store.accounts, sendError))
    .post('/scrape', jsonParser, createScrapeHandler(gateway))
    .post('/parse', admitLargeBody, createParseHandler(gateway))
    .get('/parse/formats', (_req, res) => res.json({ success: true, data: { formats: parseFormats } }))
    .post('/search', jsonParser, createSearchHandler(gateway))
    .post('/map', jsonParser, createMapHandler(gateway))
    .post('/batch/scrape', admitLargeBody, largeJsonParser, createStartBatchHandler(gateway))
    .post('/crawl', jsonParser, createStartCrawlHandler(gateway))
    .get(['/crawl/active', '/crawl/ongoing'], createActiveCrawlsHandler(gateway))
    .get(jobPaths, createWatchHandler(gateway), createStatusHandler(gateway))
    .delete(jobPaths, createCancelHandler(gateway))
    .get(errorPaths, createJobErrorsHandler(gateway))
    .use(createTeamRouter(gateway), createNotFoundHandler(sendError), createErrorHandler(gateway.log, sendError));
}
