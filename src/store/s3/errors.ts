import type { S3ServiceException } from '@aws-sdk/client-s3';
import { StoreFullError, StoreUnavailableError } from '../store.ts';

/** A wrong region, a missing bucket, a missing permission or an exhausted quota. A retry does not fix these. */
const permanentStatuses = new Set([301, 400, 401, 403, 404, 507]);
/** Errors with one of those statuses that end after a retry, or when the credentials are refreshed. */
const transientNames = new Set([
  'BadDigest',
  'ExpiredToken',
  'IncompleteBody',
  'RequestTimeTooSkewed',
  'RequestTimeout',
  'TokenRefreshRequired',
]);
const wrongRegionNames = new Set(['AuthorizationHeaderMalformed', 'InvalidRegion', 'PermanentRedirect']);

/** Converts an error of the SDK to `StoreFullError` if it is permanent, and otherwise to `StoreUnavailableError`. */
export function convertS3Error(cause: unknown): StoreUnavailableError {
  const { name, code, $metadata } = cause as S3ServiceException & { code?: string };
  const status = $metadata?.httpStatusCode ?? 0;
  // The response to a HEAD request has no body, and thus no error name.
  const isUnnamed = name.startsWith('Unknown');
  const hint = status === 301 || wrongRegionNames.has(name) ? ' Set AWS_REGION to the region of the bucket.' : '';
  const message = `A request to the result bucket (LEAFMILL_S3_BUCKET) failed with ${isUnnamed ? `HTTP ${status}` : (code ?? name)}.${hint}`;
  const isTransient = transientNames.has(name) || (isUnnamed && status === 400) || !permanentStatuses.has(status);
  return isTransient ? new StoreUnavailableError(message, { cause }) : new StoreFullError(message, { cause });
}

/** Returns the bucket's region if the response of `error` names it. */
export function getBucketRegion(error: unknown): string | undefined {
  const region = (error as S3ServiceException).$response?.headers['x-amz-bucket-region'];
  return region && /^[\w-]+$/.test(region) ? region : undefined;
}
