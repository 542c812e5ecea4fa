import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { createFailure, type Failure } from '../core/failure.ts';
import { serializeFailure } from '../core/failure-serializer.ts';
import { listWarnings } from '../core/warning.ts';
import { sortLinksByRelevance } from '../extract/relevance/link-search.ts';
import { readResults } from '../jobs/results.ts';
import { createStorageFullFailure } from '../queue/task-failures.ts';
import type { Job } from '../store/jobs.ts';
import type { Store } from '../store/store.ts';
import type { FullPage } from './page-slices.ts';
import type { ToolJob, ToolPage, ToolResult } from './schemas.ts';

/** The serialization options stored as JSON in the job spec. The spec is not encrypted, so never add `instructions`. */
export interface ToolResponseOptions {
  maxChars: number;
}

/** The stored options of a map with `search`, which collects more URLs than it returns. */
export interface MapResponseOptions {
  search: string;
  maxUrls: number;
}

export interface JobOutput {
  result: ToolResult;
  failure?: Failure;
}

export type PageSerializer = (requestUrl: string, page: FullPage) => Promise<ToolPage>;

type JobSummary = Pick<Job, 'status' | 'credits' | 'createdAt' | 'endedAt'>;

const noMatchNote =
  'No URL passed include_paths and exclude_paths. Loosen them, or start from a page that links to what you want.';

/** `output` is undefined while the job runs. `providerName` is set if the job ran at the account's provider. */
export function serializeToolJob(
  id: string,
  tool: ToolJob['tool'],
  job: JobSummary,
  output?: JobOutput,
  providerName?: string,
): ToolJob {
  const status = job.status === 'completed' && output?.failure ? 'failed' : job.status;
  return {
    id,
    object: 'tool.job',
    tool,
    status: status === 'open' ? 'running' : status,
    provider: providerName ?? 'leafmill',
    created_at: new Date(job.createdAt).toISOString(),
    completed_at: job.endedAt === undefined ? null : new Date(job.endedAt).toISOString(),
    result: output?.result ?? null,
    error: output?.failure && serializeFailure(output.failure),
    usage: { cost: job.credits, charged: job.credits, is_byok: providerName !== undefined },
  };
}

/** Returns `{ notes }`, or an empty object if `notes` is empty. */
export function serializeNotes(notes: string[]): { notes?: string[] } {
  return notes.length > 0 ? { notes } : {};
}

/** Returns the failure for which the store stopped `job`, or undefined if its status is not `failed`. */
function getJobFailure({ status, reason, credits }: Job): Failure | undefined {
  if (status !== 'failed') return undefined;
  if (reason === 'insufficient_credits') {
    return createFailure(reason, `The job stopped with insufficient credits for its next page (charged: ${credits}).`)
      .failure;
  }
  if (reason === 'skip_limit') {
    return createFailure(
      'unsupported_content',
      'The crawl stopped after it read and skipped 500 + 10 × max_pages pages, such as duplicates.',
    ).failure;
  }
  if (reason === 'queue_full') {
    const message = "The crawl stopped because the account's queue quota is full (LEAFMILL_QUEUE_MB).";
    return createFailure('concurrency_limit', message).failure;
  }
  return createStorageFullFailure().failure;
}

/** Reads all results of an ended crawl. A completed crawl without pages gets the failure of its first failed page. */
export async function readCrawlOutput(
  store: Store,
  job: Job,
  url: string,
  serializePage: PageSerializer,
): Promise<JobOutput> {
  const pages: ToolPage[] = [];
  const failedPages: { url: string; failure: Failure }[] = [];
  const warningNotes: string[] = [];
  for (let cursor: number | null = 0; cursor !== null;) {
    const { results, next } = await readResults(store, job, { cursor, maxCount: 100, maxBytes: 1_000_000 });
    for (const result of results) {
      if ('failure' in result) failedPages.push(result);
      if (!('page' in result)) continue;
      const { finalUrl, content } = result.page;
      warningNotes.push(...listWarnings(content).map(({ message }) => `${finalUrl} is incomplete: ${message}`));
      pages.push(
        await serializePage(result.url, {
          url: finalUrl,
          title: content.title,
          markdown: content.markdown,
          passages: content.passages,
        }),
      );
    }
    cursor = next;
    await yieldToEventLoop();
  }
  const notes = failedPages.map((page) => `${page.url} failed (${page.failure.code}): ${page.failure.message}`);
  notes.push(...warningNotes);
  const { robots: disallowedCount, excluded: excludedCount } = job.skipped;
  if (disallowedCount) notes.push(`The site's robots.txt kept ${disallowedCount} of its pages from being read.`);
  if (excludedCount && pages.length + failedPages.length === 0) notes.push(noMatchNote);
  let failure = getJobFailure(job);
  if (pages.length === 0 && job.status === 'completed') failure ??= failedPages[0]?.failure;
  return { result: { url, pages, ...serializeNotes(notes) }, failure };
}

/** Reads the single result of an ended map job. */
export async function readMapOutput(
  store: Store,
  job: Job,
  url: string,
  options?: MapResponseOptions,
): Promise<JobOutput> {
  const [result] = (await readResults(store, job, { cursor: 0, maxCount: 1, maxBytes: 0 })).results;
  if (!result || !('map' in result)) {
    const failure = result && 'failure' in result ? result.failure : getJobFailure(job);
    return { result: { url, links: [], truncated: true }, failure };
  }
  const { links: allLinks, complete, skipped } = result.map;
  const sortedLinks = options
    ? (await sortLinksByRelevance(allLinks, options.search)).slice(0, options.maxUrls)
    : allLinks;
  const links = sortedLinks.map((link) => ({ url: link.url, title: link.title }));
  const notes = links.length === 0 && skipped['excluded'] ? [noMatchNote] : [];
  return { result: { url, links, truncated: !complete || links.length < allLinks.length, ...serializeNotes(notes) } };
}
