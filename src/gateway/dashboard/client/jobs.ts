import type { JobResponse } from '../../openapi/reader-responses.ts';
import { type ApiResult, callApi } from './api.ts';
import { createButton, createElement, createUrlNodes, getElement, setText, updateChildren } from './dom.ts';
import { formatTime } from './format.ts';
import { confirmJobCancellation, confirmJobRetry, isRetryable } from './job-actions.ts';
import { formatJobName, getJobHash, JobStatusView } from './job-status.ts';

interface JobList {
  jobs: JobResponse[];
  cursor: string | null;
}

interface JobRow {
  element: HTMLElement;
  showJob(job: JobResponse, isStale: boolean): void;
}

const pageSize = 8;

/** Displays one page of the job history. */
export class JobListView {
  readonly #statusSelect = getElement<HTMLSelectElement>('job-status-filter');
  readonly #refreshDashboard: () => void;
  /** The cursors of the pages from the second to the current one. */
  #cursors: string[] = [];
  #list: JobList = { jobs: [], cursor: null };
  /** Rows are reused across refreshes, which preserves the keyboard focus. */
  #rowsByJobId = new Map<string, JobRow>();

  constructor(refreshDashboard: () => void) {
    this.#refreshDashboard = refreshDashboard;
    this.#statusSelect.addEventListener('change', () => this.#selectPage([]));
    const addPagingHandler = (id: string, getCursors: () => string[]): void =>
      getElement(id).addEventListener('click', () => {
        getElement('jobs-title').focus();
        this.#selectPage(getCursors());
      });
    addPagingHandler('newer-jobs', () => this.#cursors.slice(0, -1));
    addPagingHandler('older-jobs', () => [...this.#cursors, this.#list.cursor!]);
    this.#showRows('Loading…');
  }

  hasRunningJobs(): boolean {
    return this.#list.jobs.some(({ status }) => status === 'running');
  }

  fetchJobs(signal: AbortSignal): Promise<ApiResult<JobList>> {
    const query = { status: this.#statusSelect.value, limit: String(pageSize), cursor: this.#cursors.at(-1) ?? '' };
    return callApi('GET', `jobs?${new URLSearchParams(query)}`, { signal });
  }

  /** After a failure, keeps the previous jobs and marks them as stale. */
  showJobs(result: ApiResult<JobList>): void {
    if (result.ok) this.#list = result.body;
    const isFiltered = this.#statusSelect.value !== 'all' || this.#cursors.length > 0;
    const emptyText = isFiltered
      ? 'No matching jobs.'
      : 'No jobs. Batches, crawls and maps appear here until they expire.';
    setText('jobs-stale', result.ok ? '' : `This list may be outdated. ${result.message}`);
    this.#showRows(result.ok ? emptyText : '', !result.ok);
  }

  #selectPage(cursors: string[]): void {
    this.#cursors = cursors;
    this.#list = { jobs: [], cursor: null };
    this.#showRows('Loading…');
    this.#refreshDashboard();
  }

  #showRows(emptyText: string, isStale = false): void {
    const { jobs, cursor } = this.#list;
    this.#rowsByJobId = new Map(jobs.map((job) => [job.id, this.#rowsByJobId.get(job.id) ?? this.#createRow(job)]));
    for (const job of jobs) this.#rowsByJobId.get(job.id)!.showJob(job, isStale);
    updateChildren(
      getElement('job-list'),
      Array.from(this.#rowsByJobId.values(), ({ element }) => element),
    );
    setText('jobs-placeholder', emptyText);
    getElement('newer-jobs').hidden = this.#cursors.length === 0;
    getElement('older-jobs').hidden = cursor === null;
  }

  #createRow(initialJob: JobResponse): JobRow {
    let currentJob = initialJob;
    const { id, created_at: createdAt } = initialJob;
    const name = formatJobName(initialJob);
    const link = Object.assign(createElement('a', '', ...createUrlNodes(name)), { href: getJobHash(id) });
    const cancelButton = createButton('Cancel', () =>
      confirmJobCancellation(currentJob, () => {
        link.focus();
        this.#refreshDashboard();
      }),
    );
    const retryButton = createButton('Retry', () => confirmJobRetry(currentJob));
    for (const button of [cancelButton, retryButton]) button.ariaLabel = `${button.textContent} ${name}`;
    const statusView = new JobStatusView();
    const detail = createElement(
      'p',
      'soft small',
      createElement('code', '', id.slice(0, 8)),
      ` · ${formatTime(createdAt)}`,
    );
    const content = createElement('div', '', createElement('p', 'name', link), statusView.element, detail);
    return {
      element: createElement('li', '', content, cancelButton, retryButton),
      showJob(job, isStale) {
        currentJob = job;
        statusView.showJob(job, isStale);
        cancelButton.hidden = job.status !== 'running';
        retryButton.hidden = !isRetryable(job);
      },
    };
  }
}
