import * as z from 'zod';

// The `query` parameter, which the Reader API, the Firecrawl API and the tools share.

export const querySchema = z.string().trim().min(1).max(4000);

/** The size limit of passages if the caller sets none. */
export const defaultPassageChars = 5000;

export const offsetWithQueryMessage = 'query selects passages of the whole page, so it cannot be combined with offset.';

export function hasNoOffsetWithQuery({ query, offset }: { query?: string; offset?: number }): boolean {
  return !(query && offset);
}
