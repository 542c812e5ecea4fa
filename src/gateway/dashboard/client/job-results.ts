import type * as z from 'zod';
import type { JobResponse, mapResponseSchema, PageResponse } from '../../openapi/reader-responses.ts';
import { callApi } from './api.ts';
import { createButton, createElement, createUrlNodes, getElement, setText } from './dom.ts';
import { formatCount } from './format.ts';
import type { FailedPage } from './job-status.ts';
import { createPageSummary, createProblemLine, PageViewer } from './page-viewer.ts';

type SiteMap = z.output<typeof mapResponseSchema>;
type JobResult = PageResponse | SiteMap | FailedPage;
type ListItem = PageResponse | FailedPage | SiteMap['links'][number];

export type ResultFilter = 'all' | 'failed' | 'warnings';

const rowsPerPage = 50;
/** The API cannot filter by warning, so that filter scans the results in larger pages. */
const scanPageSize = 500;
const emptyTexts = { all: 'No results.', failed: 'No page has failed.', warnings: 'No page has a warning.' };

const viewer = new PageViewer('page-');

function openPageDialog(page: PageResponse): void {
  getElement('page-summary').replaceChildren(...createPageSummary(page));
  getElement<HTMLDialogElement>('page-dialog').showModal();
  viewer.showPage(page);
}

function createRow(item: ListItem): HTMLElement {
  const title = 'title' in item ? item.title : undefined;
  const content = createElement(
    'div',
    '',
    createElement('p', 'name', createElement('bdi', '', ...createUrlNodes(title || item.url))),
  );
  if (title) content.append(createElement('p', 'soft small', ...createUrlNodes(item.url)));
  if ('error' in item) {
    content.append(createProblemLine(item.error, 'red'));
    if (item.linked_from) content.append(createElement('p', 'soft small', `Linked from ${item.linked_from}`));
  }
  if (!('content' in item)) return createElement('li', '', content);
  if (item.change) content.append(createElement('p', '', createElement('span', 'badge plain', item.change)));
  if (item.change === 'removed') return createElement('li', '', content);
  content.append(...item.warnings.map((warning) => createProblemLine(warning, 'amber')));
  const button = createButton('View', () => openPageDialog(item));
  button.ariaLabel = `View ${item.url}`;
  const size = createElement('span', 'size soft small', formatCount(item.total_chars, 'character'));
  return createElement('li', '', content, size, button);
}

/** Lists the results of one job that match one filter, or the URLs of a map. Loads only as many as it displays. */
export class ResultListView {
  readonly #list = getElement('result-list');
  readonly #controller = new AbortController();
  readonly #filter: ResultFilter;
  #job: JobResponse | undefined;
  #items: ListItem[] = [];
  #maxRowCount = rowsPerPage;
  #cursor: string | null = '0';
  #isLoading = false;

  constructor(filter: ResultFilter) {
    this.#filter = filter;
    this.#list.replaceChildren();
    for (const id of ['results-notice', 'results-error']) setText(id, '');
    setText('results-placeholder', 'Loading…');
    getElement('more-results').hidden = true;
  }

  /** Aborts the request in progress. The instance no longer changes the DOM. */
  close(): void {
    this.#controller.abort();
  }

  showJob(job: JobResponse): void {
    this.#job = job;
    void this.#loadRows();
  }

  showMore(): void {
    this.#maxRowCount = this.#list.children.length + rowsPerPage;
    void this.#loadRows();
  }

  #hasUnloadedResults(): boolean {
    const { completed, failed, with_warnings: warningCount } = this.#job!;
    const expectedCount = { all: completed + failed, failed, warnings: warningCount }[this.#filter];
    return this.#cursor !== null && this.#items.length < expectedCount;
  }

  async #loadRows(): Promise<void> {
    if (this.#isLoading) return;
    this.#isLoading = true;
    let hasAdvanced = true;
    while (hasAdvanced && this.#items.length < this.#maxRowCount && this.#hasUnloadedResults())
      hasAdvanced = await this.#fetchNextPage();
    this.#isLoading = false;
    if (this.#controller.signal.aborted) return;
    this.#list.append(...this.#items.slice(this.#list.children.length, this.#maxRowCount).map(createRow));
    const hasUnloadedResults = this.#hasUnloadedResults();
    const isWaiting = this.#job!.status === 'running' && this.#filter === 'all';
    setText(
      'results-placeholder',
      hasUnloadedResults ? '' : isWaiting ? 'Waiting for results…' : emptyTexts[this.#filter],
    );
    const moreButton = getElement('more-results');
    const hasMoreRows = this.#items.length > this.#maxRowCount || hasUnloadedResults;
    if (!hasMoreRows && document.activeElement === moreButton)
      getElement('results-title').focus({ preventScroll: true });
    moreButton.hidden = !hasMoreRows;
  }

  /** Returns whether the cursor advanced. */
  async #fetchNextPage(): Promise<boolean> {
    const { signal } = this.#controller;
    const cursor = this.#cursor!;
    const query = new URLSearchParams({
      cursor,
      limit: String(this.#filter === 'warnings' ? scanPageSize : rowsPerPage),
      filter: this.#filter === 'failed' ? 'failed' : 'all',
    });
    const path = `jobs/${this.#job!.id}?${query}`;
    const result = await callApi<{ results: JobResult[]; cursor: string | null }>('GET', path, {
      signal,
      timeoutMs: 60_000,
    });
    if (signal.aborted) return false;
    setText('results-error', result.ok ? '' : result.message);
    if (!result.ok) return false;
    this.#items = this.#items.concat(result.body.results.flatMap((jobResult) => this.#convertToItems(jobResult)));
    this.#cursor = result.body.cursor;
    return this.#cursor !== cursor;
  }

  #convertToItems(result: JobResult): ListItem[] {
    if ('complete' in result) {
      setText(
        'results-notice',
        result.complete ? '' : 'The site may have more URLs than this map. A crawl finds them all.',
      );
      return result.links;
    }
    return this.#filter !== 'warnings' || ('warnings' in result && result.warnings.length > 0) ? [result] : [];
  }
}
