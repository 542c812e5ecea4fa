import * as z from 'zod';
import type { CrawlPlan, MapPlan } from '../../jobs/spec.ts';
import { defaultSiteRules, maxJobPages } from '../../jobs/spec.ts';
import { webhookEvents } from '../../webhooks/subscription.ts';
import { requestHeadersSchema } from '../schemas/page-fields.ts';
import { pageCountSchema, patternListSchema, sitemapModeSchema, urlListSchema } from '../../jobs/request-fields.ts';
import {
  commonFields,
  createObjectSchema,
  createShorthandSchema,
  createUnsupportedSchema,
  ignoredOptionSchema,
  locationSchema,
  timeoutSchema,
} from './schema.ts';
import { defaultScrapeOptions, scrapeFields, scrapeOptionsSchema } from './scrape-request.ts';

const maxWebhookBytes = 32_768;
const maxMetadataDepth = 32;

const webhookSchema = createShorthandSchema(
  'url',
  createObjectSchema({
    url: z.string().regex(/^https?:\/\//i, 'must start with http:// or https://'),
    headers: requestHeadersSchema.default({}),
    metadata: z
      .record(z.string(), z.unknown())
      .refine((input) => isWithinDepth(input, maxMetadataDepth), {
        error: `must be at most ${maxMetadataDepth} levels deep`,
        abort: true,
      })
      .default({}),
    events: z
      .array(z.enum(webhookEvents))
      .max(20)
      .default([...webhookEvents]),
  }).refine(
    (input) => Buffer.byteLength(JSON.stringify(input)) <= maxWebhookBytes,
    `must be at most ${maxWebhookBytes} bytes of JSON`,
  ),
);

function isWithinDepth(value: unknown, maxDepth: number): boolean {
  if (typeof value !== 'object' || value === null) return true;
  return maxDepth > 0 && Object.values(value).every((child) => isWithinDepth(child, maxDepth - 1));
}

export type WebhookParams = z.output<typeof webhookSchema>;

const jobFields = { webhook: webhookSchema.optional(), maxConcurrency: z.int().min(1).optional() };

export const batchRequestSchema = createObjectSchema({
  urls: urlListSchema,
  ignoreInvalidURLs: z.boolean().default(true),
  appendToId: z.string().optional(),
  ...jobFields,
  ...scrapeFields,
});

export const crawlRequestSchema = createObjectSchema({
  url: z.string(),
  limit: pageCountSchema.default(10_000),
  includePaths: patternListSchema.default([]),
  excludePaths: patternListSchema.default([]),
  regexOnFullURL: z.boolean().default(false),
  maxDiscoveryDepth: z.int().min(0).optional(),
  sitemap: sitemapModeSchema.default('include'),
  ignoreQueryParameters: z.boolean().default(false),
  crawlEntireDomain: z.boolean().default(false),
  allowSubdomains: z.boolean().default(false),
  allowExternalLinks: z.boolean().default(false),
  delay: z.number().min(0).max(60).default(0),
  scrapeOptions: scrapeOptionsSchema.default(defaultScrapeOptions),
  deduplicateSimilarURLs: ignoredOptionSchema,
  prompt: createUnsupportedSchema('Leafmill runs no language model. Use includePaths and excludePaths'),
  ignoreRobotsTxt: createUnsupportedSchema('Leafmill always obeys robots.txt'),
  robotsUserAgent: createUnsupportedSchema('Leafmill applies the robots.txt rules for its own user agent'),
  ...jobFields,
  ...commonFields,
});

export const mapRequestSchema = createObjectSchema({
  url: z.string(),
  limit: pageCountSchema.default(5000),
  search: z.string().max(1000).optional(),
  sitemap: sitemapModeSchema.default('include'),
  includeSubdomains: z.boolean().default(true),
  ignoreQueryParameters: z.boolean().default(true),
  ignoreCache: ignoredOptionSchema,
  location: locationSchema,
  timeout: timeoutSchema,
  ...commonFields,
});

export const statusRequestSchema = z.object({
  cursor: z.int().min(0).optional().describe('The index of the first result to return, taken from the `next` URL.'),
  skip: z.int().min(0).optional().describe('The number of documents to skip.'),
  limit: z.int().min(1).optional().describe('The maximum number of documents in the response.'),
});

/** The property names and their order are an input of `computeRequestFingerprint`. Do not change them. */
export function buildCrawlPlan(params: z.output<typeof crawlRequestSchema>): CrawlPlan {
  const rules = {
    include: params.includePaths,
    exclude: params.excludePaths,
    matchFullUrl: params.regexOnFullURL,
    maxDepth: params.maxDiscoveryDepth,
    sitemap: params.sitemap,
    sitemapDepth: 0,
    wholeHost: params.crawlEntireDomain,
    subdomains: params.allowSubdomains,
    externalLinks: params.allowExternalLinks,
    ignoreQuery: params.ignoreQueryParameters,
  };
  return { kind: 'crawl', url: params.url, rules, maxPages: params.limit, delayMs: Math.round(params.delay * 1000) };
}

export function serializeCrawlOptions({ rules, maxPages, delayMs = 0 }: CrawlPlan): object {
  return {
    limit: maxPages,
    includePaths: rules.include,
    excludePaths: rules.exclude,
    regexOnFullURL: rules.matchFullUrl,
    maxDiscoveryDepth: rules.maxDepth,
    sitemap: rules.sitemap,
    ignoreQueryParameters: rules.ignoreQuery,
    crawlEntireDomain: rules.wholeHost,
    allowSubdomains: rules.subdomains,
    allowExternalLinks: rules.externalLinks,
    delay: delayMs / 1000,
  };
}

export function buildMapPlan(params: z.output<typeof mapRequestSchema>): MapPlan {
  const { url, sitemap, includeSubdomains: subdomains, ignoreQueryParameters: ignoreQuery } = params;
  // With `search`, collect all URLs and apply `limit` after ranking: the best matches can be anywhere on the site.
  const maxUrls = params.search ? maxJobPages : params.limit;
  return { kind: 'map', url, rules: { ...defaultSiteRules, sitemap, subdomains, ignoreQuery }, maxUrls };
}
