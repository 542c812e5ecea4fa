import type { Content } from '../core/content.ts';
import type { Result } from '../core/failure.ts';
import type { Page } from '../core/page.ts';

export interface PageSource extends Pick<Page, 'rendered' | 'reason'> {
  url: string;
  /** The site's HTTP status. An upload has none. */
  status?: number;
}

/** Converts an extraction result to a `Page`. Adds the HTTP status to the failure of a challenge or login page. */
export function buildPage(
  { url, status, rendered, reason }: PageSource,
  extraction: Result<{ content: Content }>,
): Result<{ page: Page }> {
  if (extraction.ok) {
    return {
      ok: true,
      page: {
        finalUrl: url,
        status: status ?? 200,
        content: extraction.content,
        rendered,
        reason,
        fetchedAt: Date.now(),
      },
    };
  }
  const { failure } = extraction;
  return failure.code === 'target_refused' ? { ok: false, failure: { ...failure, targetStatus: status } } : extraction;
}
