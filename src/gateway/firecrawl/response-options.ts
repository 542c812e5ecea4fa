// The per-job data of this API, its mapping to the storage format, and the hashes that existing jobs depend on.
import type { Keyring } from '../../core/keyring.ts';
import type { CreateJobOptions } from '../../jobs/job-options.ts';
import type { JobSpec } from '../../jobs/spec.ts';
import { deriveUuid } from './ids.ts';
import { type DocumentOptions, type ScrapeOptions, buildDocumentOptions, buildReadOptions } from './scrape-request.ts';

export interface FirecrawlResponseOptions {
  documentOptions: DocumentOptions;
  /** An HMAC of the scrape options. An append must match it. */
  optionsFingerprint?: string;
  /** Whether the scrape options include headers, actions, a prompt or a schema. */
  hasSecrets?: boolean;
  /** An HMAC of the request. It distinguishes a retry from a different request with the same idempotency key. */
  requestFingerprint?: string;
}

/** `FirecrawlResponseOptions` as stored in the job spec. Do not rename its properties. */
interface StoredResponseOptions {
  view?: DocumentOptions;
  optionsMark?: string;
  hasSecrets?: boolean;
  requestMark?: string;
}

export function serializeResponseOptions(options: FirecrawlResponseOptions): StoredResponseOptions {
  return {
    view: options.documentOptions,
    optionsMark: options.optionsFingerprint,
    hasSecrets: options.hasSecrets,
    requestMark: options.requestFingerprint,
  };
}

/** Reads the options from `spec`. A job that another API started defaults to the `markdown` format. */
export function getResponseOptions(spec: JobSpec): FirecrawlResponseOptions {
  const stored = spec.responseOptions as StoredResponseOptions | undefined;
  return {
    documentOptions: stored?.view ?? { formats: ['markdown'] },
    optionsFingerprint: stored?.optionsMark,
    hasSecrets: stored?.hasSecrets,
    requestFingerprint: stored?.requestMark,
  };
}

/**
 * Returns an HMAC that is equal for scrape options that produce the same documents. Never change the property names or
 * their order in its input: `appendToId` and idempotent retries would fail for existing jobs.
 */
export function computeOptionsFingerprint(keyring: Keyring, scrapeOptions: ScrapeOptions): string {
  const { headers, extract, browser, llm } = buildReadOptions(scrapeOptions);
  const sortedHeaders = Object.entries(headers).toSorted(([a], [b]) => a.localeCompare(b));
  const input = [sortedHeaders, extract, browser, buildDocumentOptions(scrapeOptions)];
  return keyring.sign(JSON.stringify(llm ? [...input, llm] : input));
}

/** Returns an HMAC of a start request. Never change its input, including the property names and order of `plan`. */
export function computeRequestFingerprint(
  keyring: Keyring,
  plan: CreateJobOptions['plan'],
  webhookUrl: string | undefined,
  optionsFingerprint: string,
): string {
  return keyring.sign(JSON.stringify([plan, webhookUrl, optionsFingerprint]));
}

/** Returns the job id for an idempotency key. Never change the signing prefix: existing job ids are derived from it. */
export function deriveIdempotentJobId(keyring: Keyring, account: string, idempotencyKey: string): string {
  return deriveUuid(keyring.sign(`idempotency ${JSON.stringify([account, idempotencyKey])}`));
}
