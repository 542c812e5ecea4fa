import type { RequestHandler } from 'express';
import { createFailure } from '../../core/failure.ts';
import { sendError } from './errors.ts';

const unsupportedV2PathPattern =
  /^\/(search\/[^/]+|extract|agent|browser|interact|monitor|feedback|research|team\/token-usage|crawl\/params-preview|parse\/upload-url)(?:\/|$)|^\/scrape\/[^/]+\/(interact)/;
const legacyPathPattern =
  /^\/v[01]\/(?:scrape|crawl|batch|map|search|extract|deep-research|llmstxt|team|concurrency-check)(?:\/|$)/;

/** Rejects requests for Firecrawl v2 features that Leafmill does not implement, and names the feature. */
export const rejectUnsupportedRoutes: RequestHandler = (req, res, next) => {
  const match = unsupportedV2PathPattern.exec(req.path);
  if (!match) return next();
  const feature = match[1] ?? match[2];
  const message = `Firecrawl's ${feature} is not supported. Supported features: scrape, batch scrape, crawl, map, search and parse.`;
  sendError(res, createFailure('invalid_parameter', message));
};

/** Rejects requests for Firecrawl's v0 and v1 APIs, with an error in Firecrawl's format that refers to v2. */
export const rejectV1Routes: RequestHandler = ({ method, path }, res, next) => {
  if (!legacyPathPattern.test(path)) return next();
  const message = `${method} ${path} is not supported: Leafmill serves version 2 of Firecrawl's API, under /v2.`;
  sendError(res, createFailure('invalid_parameter', message));
};
