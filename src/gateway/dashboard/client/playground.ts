import type { PageResponse } from '../../openapi/reader-responses.ts';
import { type ApiError, type ApiResult, callApi, getApiUrl } from './api.ts';
import { addCopyHandler, createElement, getCheckedValue, getElement, setText } from './dom.ts';
import { formatDuration, quoteShellArgument } from './format.ts';
import { getJobHash } from './job-status.ts';
import { createPageSummary, createStatsLine, PageViewer } from './page-viewer.ts';

const priceText = 'A static page costs 1 credit and a rendered one 2. Failures are free.';

/** The texts of each operation, by its route. */
const operationTexts = {
  read: { title: 'Read a page', button: 'Read', hint: `Enter the URL of a web page or a document. ${priceText}` },
  parse: {
    title: 'Read a file',
    button: 'Read',
    hint: 'Choose a PDF, an office document, an image, or an HTML or text file of up to 50 MB.',
  },
  batch: {
    title: 'Read a list',
    button: 'Start',
    hint: `Paste up to 100,000 URLs, or choose a text or CSV file of them. ${priceText}`,
  },
  crawl: { title: 'Crawl a site', button: 'Start', hint: `Reads the start page and the pages below it. ${priceText}` },
  map: { title: 'Map a site', button: 'Start', hint: "Lists a site's URLs from its sitemaps and links, for 1 credit." },
};

type Operation = keyof typeof operationTexts;
type Params = Record<string, string | number | boolean>;

/** Exceeds the server's timeout for a read. */
const requestTimeoutMs = 90_000;
const uploadTimeoutMs = 600_000;

const viewer = new PageViewer('');
/** Aborts the read in progress. */
let readController: AbortController | undefined;

const getOperation = (): Operation => getCheckedValue('operation') as Operation;
const getInput = (id: string): HTMLInputElement => getElement<HTMLInputElement>(id);

/** Returns the values of the enabled controls. Omits a select that has its default value. */
function getParams(): Params {
  const params: Params = {};
  if (!getInput('url').disabled) params['url'] = getInput('url').value.trim();
  if (!getInput('max-pages').disabled) params['max_pages'] = getInput('max-pages').valueAsNumber;
  for (const select of getElement('read').querySelectorAll('select')) {
    if (select.disabled || select.selectedIndex === 0) continue;
    params[select.id.replaceAll('-', '_')] = select.value === 'true' || select.value;
  }
  return params;
}

function getUploadPath(operation: Operation, params: Params): string {
  const query = new URLSearchParams(Object.entries(params).map(([name, value]) => [name, String(value)]));
  return query.size > 0 ? `${operation}?${query}` : operation;
}

/** Sends `params` as JSON, or in the query if there is an `upload`. */
function sendOperation<Body>(
  operation: Operation,
  params: Params,
  upload?: Blob,
  signal?: AbortSignal,
): Promise<ApiResult<Body>> {
  if (!upload) return callApi('POST', operation, { body: params, signal, timeoutMs: requestTimeoutMs });
  return callApi('POST', getUploadPath(operation, params), { body: upload, signal, timeoutMs: uploadTimeoutMs });
}

function showCurlCommand(params: Params, file: File | undefined): void {
  const dataArguments = file
    ? [`--data-binary ${quoteShellArgument(`@./${file.name}`)}`]
    : Object.entries(params).map(([name, value]) => `--data-urlencode ${quoteShellArgument(`${name}=${value}`)}`);
  const segments = [
    `curl ${file ? '' : '-G '}${quoteShellArgument(getApiUrl(file ? getUploadPath('parse', params) : 'read'))}`,
    '-H "Authorization: Bearer $LEAFMILL_KEY"',
    ...dataArguments,
  ];
  getElement('curl').replaceChildren(
    ...segments.flatMap((segment) => [' ', createElement('span', '', segment)]).slice(1),
  );
  getElement('command').hidden = false;
}

/** Aborts the read in progress and replaces the output with `statusText`, or with the hint if that is undefined. */
function resetOutput(statusText?: string): void {
  readController?.abort();
  for (const id of ['output', 'command']) getElement(id).hidden = true;
  getElement('read-placeholder').hidden = statusText !== undefined;
  getElement('read-summary').replaceChildren(...(statusText ? [createElement('p', 'soft', statusText)] : []));
}

function showError({ code, message }: ApiError, ...stats: string[]): void {
  const cost = code === 'no_answer' ? [] : ['No charge'];
  getElement('read-summary').replaceChildren(
    createStatsLine(createElement('span', 'badge red', code), ...cost, ...stats),
    createElement('p', '', message),
  );
}

async function readPage(operation: Operation): Promise<void> {
  const params = getParams();
  const file = operation === 'parse' ? getInput('file').files![0] : undefined;
  resetOutput(`Reading ${file?.name ?? params['url']}…`);
  readController = new AbortController();
  const { signal } = readController;
  const startedAt = performance.now();
  const result = await sendOperation<PageResponse>(operation, params, file, signal);
  if (signal.aborted) return;
  const duration = formatDuration(performance.now() - startedAt);
  if (result.ok) {
    getElement('read-summary').replaceChildren(...createPageSummary(result.body, [duration], file?.name));
    viewer.showPage(result.body);
  } else {
    showError(result, duration);
  }
  showCurlCommand(params, file);
}

/** Starts a job and opens its view. Ignores a submission during another, which would start the job twice. */
async function startJob(operation: Operation): Promise<void> {
  const button = getElement('read-button');
  if (button.ariaDisabled) return;
  button.ariaDisabled = 'true';
  resetOutput('Starting…');
  const urlList = getInput('url-file').files![0] ?? new Blob([getInput('urls').value]);
  const upload = operation === 'batch' ? urlList : undefined;
  const result = await sendOperation<{ id: string }>(operation, getParams(), upload);
  button.ariaDisabled = null;
  if (!result.ok) return showError(result);
  resetOutput();
  location.hash = getJobHash(result.body.id);
}

/** Shows the controls of the selected operation, and disables the others to exclude them from validation. */
function showOperation(): void {
  const operation = getOperation();
  const { title, button, hint } = operationTexts[operation];
  setText('playground-title', title);
  setText('read-button', button);
  setText('read-placeholder', hint);
  for (const element of getElement('read').querySelectorAll<HTMLElement>('[data-operations]')) {
    const isUnused = !element.dataset['operations']!.split(' ').includes(operation);
    element.hidden = isUnused;
    (element.querySelector('input, select') ?? element).toggleAttribute('disabled', isUnused);
  }
  resetOutput();
}

export function initializePlayground(refreshDashboard: () => void): void {
  showOperation();
  getElement('operation').addEventListener('change', showOperation);
  // A batch has one source of URLs: the most recently changed control.
  getInput('urls').addEventListener('input', () => (getInput('url-file').value = ''));
  getInput('url-file').addEventListener('change', () => (getInput('urls').value = ''));
  getElement('read').addEventListener('submit', (event) => {
    event.preventDefault();
    const operation = getOperation();
    if (operation === 'read' || operation === 'parse') void readPage(operation).then(refreshDashboard);
    else void startJob(operation);
  });
  addCopyHandler(getElement('copy-curl'), () => getElement('curl').textContent);
}
