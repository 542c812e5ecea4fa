import type { JobResponse } from '../../openapi/reader-responses.ts';
import { type ApiResult, callApi } from './api.ts';
import { createElement, createUrlNodes, getCheckedValue, getElement, setText } from './dom.ts';
import { formatCode, formatNumber, formatTime } from './format.ts';
import {
  confirmJobCancellation,
  confirmJobDeletion,
  confirmJobRetry,
  downloadJob,
  isRetryable,
} from './job-actions.ts';
import { type ResultFilter, ResultListView } from './job-results.ts';
import { formatJobName, JobStatusView } from './job-status.ts';

function formatCounts(countsByCode: Record<string, number>): string {
  return Object.entries(countsByCode)
    .map(([code, count]) => `${formatNumber(count)} ${formatCode(code)}`)
    .join(', ');
}

/** Returns the names and values of the job's properties that are set. */
function listFacts(job: JobResponse): [string, string][] {
  // `stopped` equals `not_read`, which the status displays.
  const { stopped: _, ...skipped } = job.skipped;
  const facts = {
    ID: job.id,
    Started: formatTime(job.created_at),
    Ended: job.ended_at && formatTime(job.ended_at),
    Expires: job.expires_at && formatTime(job.expires_at),
    Changes: formatCounts(job.changes ?? {}),
    Skipped: formatCounts(skipped),
  };
  return Object.entries(facts).filter((fact): fact is [string, string] => Boolean(fact[1]));
}

/** Displays one job with its actions and results. */
export class JobView {
  #job: JobResponse | undefined;
  #statusView = new JobStatusView();
  #resultList: ResultListView | undefined;

  constructor(refreshDashboard: () => void) {
    const onCancel = (): void => {
      getElement('job-title').focus();
      refreshDashboard();
    };
    const clickHandlers: Record<string, () => unknown> = {
      'download-zip': () => this.#download('zip'),
      'download-ndjson': () => this.#download('ndjson'),
      'retry-job': () => confirmJobRetry(this.#job!),
      'cancel-job': () => confirmJobCancellation(this.#job!, onCancel),
      'delete-job': () => confirmJobDeletion(this.#job!),
      'more-results': () => this.#resultList!.showMore(),
      'close-page': () => getElement<HTMLDialogElement>('page-dialog').close(),
    };
    for (const [id, handler] of Object.entries(clickHandlers)) getElement(id).addEventListener('click', handler);
    getElement('result-filter').addEventListener('change', () => this.#resetResults());
  }

  hasRunningJob(): boolean {
    return this.#job?.status === 'running';
  }

  /** Removes the current job and displays `title` in its place. */
  reset(title = 'Loading…'): void {
    this.#job = undefined;
    this.#statusView = new JobStatusView();
    setText('job-title', title);
    for (const id of ['job-stale', 'job-error', 'job-status', 'job-facts']) getElement(id).replaceChildren();
    for (const id of ['job-actions', 'results']) getElement(id).hidden = true;
    getElement('result-filter').querySelector('input')!.checked = true;
    this.#resetResults();
  }

  fetchJob(id: string, signal: AbortSignal): Promise<ApiResult<JobResponse>> {
    return callApi('GET', `jobs/${id}?limit=0`, { signal });
  }

  /** After a failure other than `not_found`, keeps the previous job and marks it as stale. */
  showJob(result: ApiResult<JobResponse>): void {
    if (!result.ok && (result.code === 'not_found' || !this.#job)) {
      this.reset(result.code === 'not_found' ? 'Job not found' : 'Job not loaded');
      return setText('job-stale', result.message);
    }
    setText('job-stale', result.ok ? '' : `This status may be outdated. ${result.message}`);
    const job = result.ok ? result.body : this.#job!;
    if (!this.#job) {
      getElement('job-title').replaceChildren(...createUrlNodes(formatJobName(job)));
      getElement('job-status').replaceChildren(this.#statusView.element);
    }
    // Rebuilding the list would clear a text selection, such as that of the id.
    if (!this.#job || String(listFacts(job)) !== String(listFacts(this.#job))) {
      const createFact = ([name, value]: [string, string]): HTMLElement =>
        createElement('div', '', createElement('dt', 'soft small', name), createElement('dd', '', value));
      getElement('job-facts').replaceChildren(...listFacts(job).map(createFact));
    }
    this.#job = job;
    this.#statusView.showJob(job, !result.ok);
    const visibilityById = {
      'job-actions': true,
      results: true,
      'result-filter': job.kind !== 'map',
      'download-zip': job.kind !== 'map' && job.completed > 0,
      'download-ndjson': job.completed + job.failed > 0,
      'retry-job': isRetryable(job),
      'cancel-job': job.status === 'running',
      'delete-job': job.status !== 'running',
    };
    for (const [id, isVisible] of Object.entries(visibilityById)) getElement(id).hidden = !isVisible;
    const suffix = job.status === 'running' ? ' so far' : '';
    setText('download-zip', `Download ZIP${suffix}`);
    setText('download-ndjson', `Download NDJSON${suffix}`);
    if (result.ok) this.#resultList!.showJob(job);
  }

  #resetResults(): void {
    this.#resultList?.close();
    this.#resultList = new ResultListView(getCheckedValue('result-filter') as ResultFilter);
    if (this.#job) this.#resultList.showJob(this.#job);
  }

  async #download(format: string): Promise<void> {
    const result = await downloadJob(this.#job!.id, format);
    setText('job-error', result.ok ? '' : result.message);
  }
}
