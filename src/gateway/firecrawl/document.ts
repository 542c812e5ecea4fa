import type { Page } from '../../core/page.ts';
import { listWarnings } from '../../core/warning.ts';
import type { JobResult } from '../../jobs/results.ts';
import type { JobSpec } from '../../jobs/spec.ts';
import { serializePageFiles, type FileUrlSigner } from '../files.ts';
import { serializeChangeTracking } from './change-tracking.ts';
import { deriveUuid } from './ids.ts';
import { serializePageMetadata } from './metadata.ts';
import { insertPageMarkers } from './page-markers.ts';
import { getResponseOptions } from './response-options.ts';
import type { DocumentOptions, FormatName } from './scrape-request.ts';

export interface ScrapeResult {
  id: string;
  /** The requested URL, before redirects. */
  url: string;
  page: Page;
  credits: number;
  slotWaitMs?: number;
}

export const countryWarning = "location.country had no effect: the request was sent from this server's location.";

/** Converts a job result to a Firecrawl document. Returns undefined for a failure. */
export type ResultSerializer = (result: JobResult) => object | undefined;

export function createResultSerializer(jobId: string, spec: JobSpec, signFileUrl: FileUrlSigner): ResultSerializer {
  const { documentOptions } = getResponseOptions(spec);
  return (result) => {
    if (!('page' in result)) return undefined;
    return serializeDocument({ ...result, id: deriveUuid(jobId, result.index) }, documentOptions, signFileUrl);
  };
}

export function serializeDocument(
  { id, url, page, credits, slotWaitMs }: ScrapeResult,
  options: DocumentOptions,
  signFileUrl: FileUrlSigner,
): object {
  const { content, cachedAt } = page;
  const { pdf } = content;
  const { markdown, blocks } =
    options.pageMarkers && pdf?.blocks
      ? insertPageMarkers(content.markdown, pdf.blocks)
      : { markdown: content.markdown, blocks: pdf?.blocks };
  const includeIfRequested = <Value>(format: FormatName, value: Value): Value | undefined =>
    options.formats.includes(format) ? value : undefined;
  return {
    markdown: includeIfRequested('markdown', markdown),
    html: includeIfRequested('html', content.html),
    rawHtml: includeIfRequested('rawHtml', content.rawHtml),
    links: includeIfRequested('links', content.links ?? [])?.map((link) => link.url),
    images: includeIfRequested('images', content.images ?? []),
    highlights: includeIfRequested('highlights', content.passages ?? ''),
    json: content.json,
    summary: content.summary,
    answer: content.answer,
    attributes: options.attributeSelectors?.map((field, index) => ({ ...field, values: content.data?.[index] ?? [] })),
    changeTracking: page.change && serializeChangeTracking(page.change),
    ...serializePageFiles(page, signFileUrl),
    pages: pdf?.pages,
    blocks: options.blocks ? blocks : undefined,
    warning: collectWarnings(page, options).join(' ') || undefined,
    metadata: Object.assign(serializePageMetadata(content), {
      scrapeId: id,
      sourceURL: url,
      url: page.finalUrl,
      statusCode: page.status,
      contentType: content.mediaType,
      numPages: pdf?.numPages,
      totalPages: pdf?.totalPages,
      proxyUsed: 'basic',
      cacheState: cachedAt ? 'hit' : 'miss',
      cachedAt: cachedAt && formatIsoTime(cachedAt),
      creditsUsed: credits,
      concurrencyLimited: slotWaitMs !== undefined,
      concurrencyQueueDurationMs: slotWaitMs && Math.round(slotWaitMs),
    }),
  };
}

function collectWarnings(page: Page, options: DocumentOptions): string[] {
  const { mediaType } = page.content;
  const warnings = listWarnings(page.content).map(({ message }) => message);
  if (options.country) warnings.push(countryWarning);
  if (options.base64Images && options.formats.includes('markdown')) {
    warnings.push('removeBase64Images: false had no effect: base64 images are always removed from Markdown.');
  }
  if (options.ads && hasBlockedAds(page)) {
    warnings.push('blockAds: false had no effect: the browser blocks known advertising and tracking hosts.');
  }
  if (options.formats.includes('screenshot') && !page.screenshot && page.change?.status !== 'removed') {
    warnings.push(`The screenshot format is not available for content type ${mediaType}.`);
  }
  return warnings;
}

/** The browser blocks ads on every rendered page, unless it takes a screenshot or prints a PDF. */
function hasBlockedAds({ rendered, screenshot, actions }: Page): boolean {
  return rendered && !screenshot && !actions?.screenshots.length && !actions?.pdfs.length;
}

export function formatIsoTime(timestampMs: number): string {
  return new Date(timestampMs).toISOString();
}
