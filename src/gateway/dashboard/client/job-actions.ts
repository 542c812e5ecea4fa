import type { JobResponse } from '../../openapi/reader-responses.ts';
import { type ApiResult, callApi, getApiUrl } from './api.ts';
import { requestConfirmation } from './confirm-dialog.ts';
import { cloneTemplate, createElement } from './dom.ts';
import { formatCount } from './format.ts';
import { formatJobName, getJobHash } from './job-status.ts';

export function isRetryable({ status, failed, not_read: notReadCount }: JobResponse): boolean {
  return status !== 'running' && failed + notReadCount > 0;
}

export function confirmJobCancellation(job: JobResponse, onSuccess: () => void): void {
  requestConfirmation({
    title: 'Cancel this job?',
    text: `${formatJobName(job)} stops now. Its results are kept, and unread pages are not charged.`,
    confirmLabel: 'Cancel job',
    isDestructive: true,
    submit: () => callApi('DELETE', `jobs/${job.id}`),
    onSuccess,
  });
}

export function confirmJobDeletion(job: JobResponse): void {
  requestConfirmation({
    title: 'Delete this job?',
    text: `${formatJobName(job)} and all its results are deleted. This cannot be undone.`,
    confirmLabel: 'Delete job',
    isDestructive: true,
    submit: () => callApi('DELETE', `jobs/${job.id}?erase=true`),
    onSuccess: () => location.replace('#'),
  });
}

async function submitRetry(id: string, values: FormData): Promise<ApiResult<{ id: string }>> {
  const body: Record<string, unknown> = {};
  for (const name of ['headers', 'actions']) {
    const text = (values.get(name) as string).trim();
    try {
      if (text) body[name] = JSON.parse(text);
    } catch (error) {
      return {
        ok: false,
        code: 'invalid_parameter',
        message: `${name} is not valid JSON: ${(error as Error).message}`,
      };
    }
  }
  return callApi('POST', `jobs/${id}/retry`, { body });
}

export function confirmJobRetry(job: JobResponse): void {
  const fields = cloneTemplate('retry-template');
  const details = fields.querySelector('details')!;
  const pagesText = `the ${formatCount(job.failed + job.not_read, 'page')} that failed or went unread`;
  const crawlText = job.kind === 'crawl' ? ', and follows new links up to the page limit' : '';
  requestConfirmation<{ id: string }>({
    title: 'Retry this job?',
    text:
      job.kind === 'map'
        ? 'A new job maps the site with the same options.'
        : `A new job with the same options reads ${pagesText}${crawlText}. Pages that were read are not charged again.`,
    fields,
    confirmLabel: 'Start retry',
    isDestructive: false,
    async submit(values) {
      const result = await submitRetry(job.id, values);
      if (!result.ok && result.code === 'invalid_parameter') details.open = true;
      return result;
    },
    onSuccess: ({ id }) => location.assign(getJobHash(id)),
  });
}

/** Hands the transfer to the browser's download manager, which streams it to disk and reports an interruption. */
export async function downloadJob(id: string, format: string): Promise<ApiResult<unknown>> {
  const result = await callApi<{ token: string }>('POST', `jobs/${id}/download-token`);
  if (!result.ok) return result;
  const href = getApiUrl(`jobs/${id}/download?${new URLSearchParams({ format, token: result.body.token })}`);
  Object.assign(createElement('a', ''), { href, download: '' }).click();
  return result;
}
