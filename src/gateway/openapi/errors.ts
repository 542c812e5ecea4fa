import * as z from 'zod';
import { failures } from '../../core/failure.ts';
import type { ErrorCode, Operation } from './operation.ts';
import { errorSchema } from './reader-responses.ts';

export const errorResponseSchema = z.object({ error: errorSchema });

const errorDescriptions: Record<ErrorCode, string> = {
  invalid_url: 'The URL is not http(s), is too long, or has a private address.',
  invalid_parameter: 'A parameter is missing or invalid. The message names it.',
  invalid_api_key: 'The API key or admin token is missing, invalid or revoked.',
  insufficient_credits: 'The account has insufficient credits.',
  blocked_by_robots: "The site's robots.txt disallows the page.",
  blocked_by_site_policy: "The site's robots.txt has `Content-Signal: ai-input=no`.",
  not_found: 'The resource does not exist, or belongs to another account.',
  conflict: 'The request conflicts with an earlier request.',
  unsupported_content: 'The content has a media type without text, exceeds the size limit, or is empty.',
  concurrency_limit: 'The account has reached its concurrency limit. Retry after `Retry-After`.',
  internal_error: 'An internal error in Leafmill. Retryable.',
  target_refused: 'The site denied access, or returned a bot challenge or a login page.',
  fetch_failed: 'The site was unreachable or returned an HTTP error. Retry once or twice.',
  llm_failed: 'The language model was unreachable, returned an error, or returned invalid output twice.',
  search_failed: 'SearXNG was unreachable or returned an error.',
  overloaded: 'Leafmill is at capacity. Retry after `Retry-After`.',
  fetch_timeout: 'The request exceeded its timeout. Retryable.',
};

export const commonErrors: ErrorCode[] = ['invalid_api_key', 'internal_error', 'overloaded'];
export const startJobErrors: ErrorCode[] = ['invalid_url', 'insufficient_credits', 'concurrency_limit'];
export const readErrors: ErrorCode[] = [
  ...startJobErrors,
  'blocked_by_robots',
  'blocked_by_site_policy',
  'unsupported_content',
  'target_refused',
  'fetch_failed',
  'llm_failed',
  'fetch_timeout',
];

export function buildErrorResponses(codes: ErrorCode[]): Operation['responses'] {
  const codesByStatus = Map.groupBy(new Set(codes), (code) => (code === 'conflict' ? 409 : failures[code].status));
  const describeCode = (code: ErrorCode): string => `\`${code}\`: ${errorDescriptions[code]}`;
  return Object.fromEntries(
    [...codesByStatus].map(([status, group]) => [status, [group.map(describeCode).join(' '), errorResponseSchema]]),
  );
}
