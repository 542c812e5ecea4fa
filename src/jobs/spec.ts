import type { LlmOptions } from '../core/llm-options.ts';
import type { Action, ReadOptions } from '../core/options.ts';

/** Selects the URLs of a site that a crawl or a map includes. */
export interface SiteRules {
  /** Regular expressions, searched for in the path. If there are any, a URL must match one. */
  include: string[];
  exclude: string[];
  /** Match the patterns against the full URL instead of the path. */
  matchFullUrl: boolean;
  /** The start page has depth 0, and each link adds 1. */
  maxDepth?: number;
  sitemap: 'include' | 'skip' | 'only';
  /** The depth of a page that a sitemap lists. */
  sitemapDepth: number;
  /** Include the whole host, not only the start URL's directory. */
  wholeHost: boolean;
  subdomains: boolean;
  /** Include the external pages that the site links to, but not their links. */
  externalLinks: boolean;
  /** URLs that differ only in their query are one page. */
  ignoreQuery: boolean;
}

export const defaultSiteRules: SiteRules = {
  include: [],
  exclude: [],
  matchFullUrl: false,
  sitemap: 'include',
  sitemapDepth: 1,
  wholeHost: false,
  subdomains: false,
  externalLinks: false,
  ignoreQuery: false,
};

export const maxJobPages = 100_000;
/** The retention of a provider's crawl, and the default of LEAFMILL_JOB_RETENTION_HOURS. */
export const jobRetentionMs = 86_400_000;

/** The names in `Job.counters`. A tracked job also counts its pages under their `ChangeStatus`. */
export const jobCounters = {
  /** Pages that have a warning. */
  warnings: 'warnings',
  /** Pages that a crawl read and then skipped. */
  discarded: 'discarded',
  /** Requests that are no pages: sitemaps, and the steps of a baseline scan. */
  auxiliaryQueued: 'auxiliary_queued',
  auxiliaryFinished: 'auxiliary_finished',
} as const;

/** Returns how many pages a crawl may read and then skip, which is free, before it stops. */
export function getDiscardLimit({ maxPages }: CrawlPlan): number {
  return 500 + 10 * maxPages;
}

export interface CrawlPlan {
  kind: 'crawl';
  url: string;
  rules: SiteRules;
  maxPages: number;
  /** The delay after each request. A crawl that has one reads one page at a time. */
  delayMs?: number;
}

export interface MapPlan {
  kind: 'map';
  url: string;
  rules: SiteRules;
  maxUrls: number;
}

export type JobPlan = { kind: 'batch' } | CrawlPlan | MapPlan;

export const secretParamNames = ['headers', 'actions', 'json', 'question'] as const;

/** The definition of a job. It contains no secret. */
export type JobSpec = JobPlan & {
  options: ReadOptions;
  /** Opaque to jobs: what the API that created the job needs to serialize its results. */
  responseOptions?: unknown;
  /** The secret parameters that the job was given, which a retry needs again. */
  secretParams?: (typeof secretParamNames)[number][];
};

/** The JSON in a job's `spec` field. */
type StoredJobSpec = JobPlan & {
  options: Omit<ReadOptions, 'storeInCache'> & { fillCache: boolean };
  presentation?: unknown;
  secretParams?: JobSpec['secretParams'];
};

export function serializeJobSpec({ options: { storeInCache, ...options }, responseOptions, ...plan }: JobSpec): string {
  const storedSpec: StoredJobSpec = {
    ...plan,
    options: { ...options, fillCache: storeInCache },
    presentation: responseOptions,
  };
  return JSON.stringify(storedSpec);
}

export function parseJobSpec(json: string): JobSpec {
  const { options: storedOptions, presentation, ...plan } = JSON.parse(json) as StoredJobSpec;
  const { fillCache, ...options } = storedOptions;
  return { ...plan, options: { ...options, storeInCache: fillCache }, responseOptions: presentation };
}

/** The encrypted JSON in a job's `secrets` field. */
export interface JobSecrets extends Pick<LlmOptions, 'json' | 'question'> {
  headers: Record<string, string>;
  actions?: Action[];
  /** A natural-language description of the pages to find. A crawl that has one reads the best-ranked links first. */
  instructions?: string;
}

export function getJobSecrets({ headers, browser, llm }: ReadOptions): JobSecrets {
  return { headers, actions: browser.actions, json: llm?.json, question: llm?.question };
}

/** Returns `options` with its secret parameters replaced by `secrets`. Empty `secrets` remove them. */
export function applyJobSecrets(options: ReadOptions, secrets: Partial<JobSecrets>): ReadOptions {
  const { headers = {}, actions, json, question } = secrets;
  return {
    ...options,
    headers,
    browser: { ...options.browser, actions: actions?.length ? actions : undefined },
    llm: options.llm && { ...options.llm, json, question },
  };
}

export function getJobBlobPrefix(id: string): string {
  return `job-${id}`;
}
