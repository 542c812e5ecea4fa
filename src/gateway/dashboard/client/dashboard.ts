import type { AccountResponse, KeyResponse, UsageResponse } from '../../../accounts/serializers.ts';
import { type ApiError, type ApiResult, callApi } from './api.ts';
import { initializeConfirmDialog } from './confirm-dialog.ts';
import { getElement, setText } from './dom.ts';
import { formatTime } from './format.ts';
import { parseJobHash } from './job-status.ts';
import { JobView } from './job-view.ts';
import { JobListView } from './jobs.ts';
import { KeyListView } from './keys.ts';
import { initializeChart, showAccount, showUsage } from './meters.ts';
import { initializePlayground } from './playground.ts';

const activePollIntervalMs = 1500;
const idlePollIntervalMs = 5000;

/** Selects the overview or a job's view by the URL's fragment, and polls the data of that view. */
export class Dashboard {
  readonly #requestRefresh = (): void => void this.#refreshView();
  readonly #jobList = new JobListView(this.#requestRefresh);
  readonly #jobView = new JobView(this.#requestRefresh);
  readonly #keyList = new KeyListView(this.#requestRefresh);
  #refreshController: AbortController | undefined;
  #pollTimer: number | undefined;
  /** The time of the last refresh of the overview that succeeded. */
  #overviewUpdatedAt: Date | undefined;

  start(): void {
    initializePlayground(this.#requestRefresh);
    initializeChart();
    initializeConfirmDialog();
    document.addEventListener('visibilitychange', () => this.#refreshIfVisible());
    window.addEventListener('hashchange', () => this.#showRoute());
    this.#showRoute();
  }

  #showRoute(): void {
    for (const dialog of document.querySelectorAll('dialog')) dialog.close();
    const isJobRoute = parseJobHash(location.hash) !== undefined;
    this.#jobView.reset();
    setText('refresh-error', '');
    getElement('job-view').hidden = !isJobRoute;
    getElement('dashboard-view').hidden = isJobRoute || !this.#overviewUpdatedAt;
    getElement('loading').hidden = isJobRoute || this.#overviewUpdatedAt !== undefined;
    getElement(isJobRoute ? 'job-title' : 'jobs-title').focus();
    this.#requestRefresh();
  }

  #refreshIfVisible(): void {
    if (!document.hidden) this.#requestRefresh();
  }

  /** Aborts the refresh in progress, whose responses could predate the change that caused this one. */
  async #refreshView(): Promise<void> {
    clearTimeout(this.#pollTimer);
    this.#refreshController?.abort();
    this.#refreshController = new AbortController();
    const { signal } = this.#refreshController;
    const jobId = parseJobHash(location.hash);
    await (jobId ? this.#refreshJob(jobId, signal) : this.#refreshOverview(signal));
    if (signal.aborted) return;
    const isActive = jobId ? this.#jobView.hasRunningJob() : this.#jobList.hasRunningJobs();
    const intervalMs = isActive ? activePollIntervalMs : idlePollIntervalMs;
    this.#pollTimer = window.setTimeout(() => this.#refreshIfVisible(), intervalMs);
  }

  async #refreshJob(id: string, signal: AbortSignal): Promise<void> {
    const result = await this.#jobView.fetchJob(id, signal);
    if (!signal.aborted) this.#jobView.showJob(result);
  }

  async #refreshOverview(signal: AbortSignal): Promise<void> {
    const results = await Promise.all([
      callApi<AccountResponse>('GET', 'account', { signal }),
      callApi<UsageResponse>('GET', 'account/usage', { signal }),
      callApi<{ keys: KeyResponse[] }>('GET', 'account/keys', { signal }),
      this.#jobList.fetchJobs(signal),
    ]);
    if (signal.aborted) return;
    const [account, usage, keys, jobs] = results;
    if (account.ok) showAccount(account.body);
    if (usage.ok) showUsage(usage.body);
    if (keys.ok && usage.ok) this.#keyList.showKeys(keys.body.keys, usage.body);
    this.#jobList.showJobs(jobs);
    this.#showRefreshStatus((results as ApiResult<unknown>[]).find((result) => !result.ok));
  }

  #showRefreshStatus(error: ApiError | undefined): void {
    const overview = getElement('dashboard-view');
    getElement('loading').hidden = true;
    overview.classList.toggle('stale', error !== undefined);
    if (error) {
      const ageText = this.#overviewUpdatedAt ? ` The data below is from ${formatTime(this.#overviewUpdatedAt)}.` : '';
      return setText('refresh-error', `${error.message}${ageText} Retrying…`);
    }
    setText('refresh-error', '');
    this.#overviewUpdatedAt = new Date();
    if (!overview.hidden) return;
    overview.hidden = false;
    getElement('url').focus();
  }
}
