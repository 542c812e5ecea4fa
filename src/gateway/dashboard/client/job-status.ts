import type * as z from 'zod';
import type { failedPageResponseSchema, JobResponse } from '../../openapi/reader-responses.ts';
import { callApi } from './api.ts';
import { createElement, setText } from './dom.ts';
import { formatCode, formatCount, formatNumber } from './format.ts';
import { createProblemLine } from './page-viewer.ts';

export type FailedPage = z.output<typeof failedPageResponseSchema>;

const hashPrefix = '#jobs/';
const kindLabels = { batch: 'Batch', crawl: 'Crawl', map: 'Map' };
const maxSampledFailures = 100;
const maxDisplayedCauses = 3;

const stopReasonTexts: Record<string, string> = {
  insufficient_credits: 'The account ran out of credits.',
  storage_full: 'The quota of stored results is full.',
  queue_full: 'The quota of queued URLs is full.',
  skip_limit: 'The crawl skipped too many of the pages that it read.',
};

export const getJobHash = (id: string): string => hashPrefix + id;

export function parseJobHash(hash: string): string | undefined {
  const id = hash.slice(hashPrefix.length);
  return hash.startsWith(hashPrefix) && /^[\w-]+$/.test(id) ? id : undefined;
}

export function formatJobName({ id, kind, url }: JobResponse): string {
  return url === null ? `Batch ${id.slice(0, 8)}` : `${kindLabels[kind]} of ${url.replace(/^https?:\/\//, '')}`;
}

/** Returns the label and the color of the job's status. A completed job is green only if no page failed. */
function getStatusBadge({ status, completed, failed }: JobResponse, isStale: boolean): [string, string] {
  if (status === 'running') return isStale ? ['Status unknown', 'plain'] : ['Running', 'blue'];
  if (status === 'cancelled') return ['Cancelled', 'plain'];
  if (status === 'failed') return ['Failed', 'red'];
  if (completed === 0) return ['Nothing read', failed > 0 ? 'red' : 'amber'];
  return failed > 0 ? ['Partly read', 'amber'] : ['Completed', ''];
}

function formatPageCounts(job: JobResponse): string {
  const { kind, status, total, completed, failed, not_read: notReadCount, with_warnings: warningCount } = job;
  if (kind === 'map') {
    if (job.url_count !== undefined) return formatCount(job.url_count, 'URL');
    if (status === 'running') return 'Searching for URLs';
    return completed > 0 ? 'Mapped' : 'No URLs';
  }
  const counts = [
    `${formatNumber(completed)}${status === 'running' ? ` of ${formatNumber(total)}` : ''} read`,
    failed > 0 && `${formatNumber(failed)} failed`,
    notReadCount > 0 && `${formatNumber(notReadCount)} not read`,
    warningCount > 0 && `${formatNumber(warningCount)} with warnings`,
  ];
  return counts.filter(Boolean).join(', ');
}

/** Displays a job's status, counts and progress, and why it stopped or read nothing. */
export class JobStatusView {
  readonly #badge = createElement('span', '');
  readonly #counts = createElement('span', 'counts');
  readonly #progress = Object.assign(createElement('progress', ''), { ariaLabel: 'Finished pages' });
  readonly #reason = createElement('p', 'small');
  readonly #causes = createElement('div', 'causes');
  readonly element = createElement(
    'div',
    'job-status',
    createElement('p', 'small', this.#badge, ' ', this.#counts),
    this.#progress,
    this.#reason,
    this.#causes,
  );
  #hasRequestedCauses = false;

  /** `isStale` is true if the last refresh failed, so that `job` may be outdated. */
  showJob(job: JobResponse, isStale: boolean): void {
    const { id, kind, status, reason, total, completed, failed, credits } = job;
    const [label, color] = getStatusBadge(job, isStale);
    setText(this.#badge, label);
    this.#badge.className = `badge ${color}`;
    setText(this.#counts, `${formatPageCounts(job)} · ${formatCount(credits, 'credit')}`);
    const hidden = status !== 'running' || kind === 'map' || isStale;
    Object.assign(this.#progress, { max: total || 1, value: completed + failed, hidden });
    setText(this.#reason, reason ? (stopReasonTexts[reason] ?? formatCode(reason)) : '');
    if (status !== 'running' && completed === 0 && failed > 0 && !this.#hasRequestedCauses) void this.#loadCauses(id);
  }

  /** Displays the most frequent error codes among the first failures, each with one of its messages. */
  async #loadCauses(id: string): Promise<void> {
    this.#hasRequestedCauses = true;
    const path = `jobs/${id}?filter=failed&limit=${maxSampledFailures}`;
    const result = await callApi<{ results: FailedPage[] }>('GET', path);
    this.#hasRequestedCauses = result.ok;
    if (!result.ok) return;
    const groups = [...Map.groupBy(result.body.results, ({ error }) => error.code).values()];
    const topGroups = groups.toSorted((left, right) => right.length - left.length).slice(0, maxDisplayedCauses);
    this.#causes.replaceChildren(...topGroups.map(([failure]) => createProblemLine(failure!.error, 'red')));
  }
}
