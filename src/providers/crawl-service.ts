import { randomUUID } from 'node:crypto';
import pLimit, { type LimitFunction } from 'p-limit';
import { createFailure, isRetryable, type Result } from '../core/failure.ts';
import type { Keyring } from '../core/keyring.ts';
import { compressJson, decompressJson } from '../core/serialization.ts';
import { hasEnded } from '../jobs/results.ts';
import { getJobBlobPrefix, jobRetentionMs } from '../jobs/spec.ts';
import type { HttpClient } from '../net/http/client.ts';
import { parseRequestUrl, stripCredentials } from '../net/url.ts';
import { createStorageFullFailure } from '../queue/task-failures.ts';
import type { Caller } from '../store/accounts.ts';
import type { Job } from '../store/jobs.ts';
import type { Store } from '../store/store.ts';
import { FirecrawlClient, type Provider, type ProviderCrawlParams, type ProviderStatus } from './firecrawl-client.ts';
import { consumeQuota, countQuotaUnits } from './quota.ts';
import { buildProviderReport, type ProviderReport } from './report.ts';

/** Stored as JSON in `Job.spec`, so these property names are part of the stored format. */
interface StoredProviderSpec {
  provider: string;
  /** The provider's id for the crawl. */
  crawlId: string;
  order: ProviderCrawlParams;
  notes: string[];
  /** The caller's response options. */
  presentation: unknown;
}

export interface ProviderCrawl {
  job: Job;
  spec: StoredProviderSpec;
  /** The progress of a running crawl, if `refreshCrawl` has just fetched it. */
  status?: ProviderStatus;
}

interface ProviderCrawlDependencies {
  store: Store;
  keyring: Keyring;
  client: HttpClient;
}

/** The stored name of an account's encrypted `Provider`. */
const providerPurpose = 'provider';
const reportBlobName = 'report';
const maxNoteCount = 200;
/** Bounds memory: each call may load all pages of a crawl. */
const maxConcurrentCallsPerAccount = 8;
const terminalStatuses = ['completed', 'failed', 'cancelled'];

/** `JobService` rejects ids that contain a dot, so no other API can end the job while the provider's crawl continues. */
function toStoredJobId(id: string): string {
  return `${id}.provider`;
}

/**
 * Runs crawls at an account's own provider. Each crawl is a job without pages, so it uses no slot and no credit; a daily
 * quota limits it instead. The job stays `open` until a status request on any gateway finds that the provider has
 * finished, and stores the report.
 */
export class ProviderCrawlService {
  readonly #store: Store;
  readonly #keyring: Keyring;
  readonly #httpClient: HttpClient;
  readonly #limiterByAccount = new Map<string, LimitFunction>();
  readonly #refreshingJobIds = new Set<string>();

  constructor(dependencies: ProviderCrawlDependencies) {
    this.#store = dependencies.store;
    this.#keyring = dependencies.keyring;
    this.#httpClient = dependencies.client;
  }

  async getProvider({ account }: Caller): Promise<Provider | undefined> {
    const ciphertext = await this.#store.accounts.getEncryptedValue(account, providerPurpose);
    return ciphertext ? this.#keyring.decryptJson<Provider>(ciphertext) : undefined;
  }

  /** Stores the account's provider, or deletes it if `provider` is absent. Running crawls retain their own copy. */
  setProvider({ account }: Caller, provider?: Provider): Promise<void> {
    return this.#store.accounts.setEncryptedValue(
      account,
      providerPurpose,
      provider && this.#keyring.encryptJson(provider),
    );
  }

  /** Consumes one quota unit, starts the crawl at `provider`, and creates its job. */
  async startCrawl(
    caller: Caller,
    id: string,
    provider: Provider,
    {
      order: params,
      notes,
      presentation: responseOptions,
    }: Pick<StoredProviderSpec, 'order' | 'notes' | 'presentation'>,
  ): Promise<Result> {
    const target = parseRequestUrl(params.url);
    if (!target.ok) return target;
    if (!(await this.#store.blobs.hasFreeSpace(caller.account))) return createStorageFullFailure();
    const quotaResult = await consumeQuota(this.#store.counters, caller.account, randomUUID(), 1);
    if (!quotaResult.ok) return quotaResult;

    const client = new FirecrawlClient(this.#httpClient, provider);
    const response = await this.#getLimiter(caller)(() => client.startCrawl({ ...params, url: target.url.href }));
    if (!response.ok) return response;
    const { id: crawlId, warning } = response.value;
    const spec: StoredProviderSpec = {
      provider: provider.name,
      crawlId,
      order: { ...params, url: stripCredentials(target.url).href },
      notes: warning ? [...notes, warning] : notes,
      presentation: responseOptions,
    };
    try {
      await this.#store.jobs.createJob({
        id: toStoredJobId(id),
        account: caller.account,
        keyId: caller.keyId,
        spec: JSON.stringify(spec),
        secrets: this.#keyring.encryptJson(provider),
        maxPages: 1,
        maxWaiting: 1,
        concurrency: 1,
        retentionMs: jobRetentionMs,
      });
    } catch (error) {
      await client.cancelCrawl(crawlId);
      throw error;
    }
    return { ok: true };
  }

  async findCrawl({ account }: Caller, id: string): Promise<ProviderCrawl | undefined> {
    const job = await this.#store.jobs.getJob(toStoredJobId(id));
    return job?.account === account ? { job, spec: JSON.parse(job.spec) as StoredProviderSpec } : undefined;
  }

  /**
   * Fetches the status of a running crawl, and ends the job if the provider has finished. Returns `crawl` unchanged if
   * a refresh is in progress, or if the account has more than `maxConcurrentCallsPerAccount` queued calls.
   */
  async refreshCrawl(crawl: ProviderCrawl): Promise<ProviderCrawl> {
    const { job } = crawl;
    const limiter = this.#getLimiter(job);
    if (hasEnded(job) || this.#refreshingJobIds.has(job.id) || limiter.pendingCount > maxConcurrentCallsPerAccount) {
      return crawl;
    }
    this.#refreshingJobIds.add(job.id);
    try {
      return await limiter(() => this.#pollProvider(crawl));
    } finally {
      this.#refreshingJobIds.delete(job.id);
    }
  }

  /** Cancels the crawl and stores its pages so far. If the provider's cancel request fails, the crawl stays running. */
  async cancelCrawl(crawl: ProviderCrawl): Promise<Result<{ crawl: ProviderCrawl }>> {
    if (hasEnded(crawl.job)) return { ok: true, crawl };
    return this.#getLimiter(crawl.job)(() => this.#cancelAtProvider(crawl));
  }

  /** Returns the stored report of a crawl that has ended. */
  async getReport({ job }: ProviderCrawl): Promise<ProviderReport> {
    const [bytes] = await this.#store.blobs.getBlobs(getJobBlobPrefix(job.id), [reportBlobName]);
    return bytes
      ? decompressJson<ProviderReport>(bytes)
      : { pages: [], notes: [], failure: createStorageFullFailure().failure };
  }

  /** A retryable failure leaves the crawl running. Any other failure ends it. */
  async #pollProvider(crawl: ProviderCrawl): Promise<ProviderCrawl> {
    const response = await this.#createClient(crawl).getCrawlStatus(crawl.spec.crawlId);
    if (response.ok && !terminalStatuses.includes(response.value.status)) return { ...crawl, status: response.value };
    const report = response.ok ? await this.#fetchReport(crawl, response.value) : response;
    if (report.ok) return this.#endCrawl(crawl, report, response.ok && response.value.status === 'cancelled');
    if (isRetryable(report.failure)) return crawl;
    return this.#endCrawl(crawl, { pages: [], notes: [], failure: report.failure }, false);
  }

  async #cancelAtProvider(crawl: ProviderCrawl): Promise<Result<{ crawl: ProviderCrawl }>> {
    const client = this.#createClient(crawl);
    const cancelResponse = await client.cancelCrawl(crawl.spec.crawlId);
    if (!cancelResponse.ok) {
      const currentCrawl = await this.#pollProvider(crawl);
      return hasEnded(currentCrawl.job) ? { ok: true, crawl: currentCrawl } : cancelResponse;
    }
    const statusResponse = await client.getCrawlStatus(crawl.spec.crawlId);
    const reportResult = statusResponse.ok ? await this.#fetchReport(crawl, statusResponse.value) : statusResponse;
    const report = reportResult.ok ? reportResult : { pages: [], notes: [reportResult.failure.message] };
    const isCancelled = !statusResponse.ok || statusResponse.value.status !== 'completed';
    return { ok: true, crawl: await this.#endCrawl(crawl, report, isCancelled) };
  }

  async #fetchReport(crawl: ProviderCrawl, status: ProviderStatus): Promise<Result<ProviderReport>> {
    const { crawlId, order: params, provider } = crawl.spec;
    const client = this.#createClient(crawl);
    const [documentsResult, errorsResult] = await Promise.all([
      client.listDocuments(crawlId, status),
      client.getCrawlErrors(crawlId),
    ]);
    if (!documentsResult.ok) return documentsResult;
    const { pages, notes } = buildProviderReport(params, documentsResult.documents);
    const errorNotes = errorsResult.ok
      ? [
          ...errorsResult.value.errors.map(
            ({ url = params.url, error = 'the provider reported no cause.' }) => `${url} failed: ${error}`,
          ),
          ...errorsResult.value.robotsBlocked.map((url) => `${url} failed: robots.txt disallows it.`),
        ]
      : ["The provider's list of failed pages is unavailable."];
    const hasFailed = status.status === 'failed' || (status.status === 'completed' && pages.length === 0);
    const message = `The crawl at the provider ${provider} ended with status ${status.status} and ${pages.length} usable pages.`;
    const failure = hasFailed ? createFailure('fetch_failed', message).failure : undefined;
    return { ok: true, pages, notes: [...notes, ...errorNotes].slice(0, maxNoteCount), failure };
  }

  /** Stores the report and ends the job. If the report exceeds the quota, stores the quota failure in its place. */
  async #endCrawl(
    crawl: ProviderCrawl,
    { pages, notes, failure }: ProviderReport,
    isCancelled: boolean,
  ): Promise<ProviderCrawl> {
    const { jobs, blobs, counters } = this.#store;
    const { id: jobId, account } = crawl.job;
    // Another gateway may have ended the job during the provider requests.
    if ((await jobs.getJob(jobId))?.status === 'open') {
      let reportBytes = compressJson(JSON.stringify({ pages, notes, failure }));
      // `startCrawl` consumed the first unit. With the job id as the token, concurrent gateways consume the rest once.
      const quotaResult = await consumeQuota(counters, account, jobId, countQuotaUnits(reportBytes) - 1);
      if (!quotaResult.ok)
        reportBytes = compressJson(JSON.stringify({ pages: [], notes: [], failure: quotaResult.failure }));
      const isStored = await blobs.putBlob(getJobBlobPrefix(jobId), reportBlobName, reportBytes, account);
      if (isCancelled) {
        await jobs.stopJob(jobId, 'cancelled');
      } else if (failure || !quotaResult.ok || !isStored) {
        await jobs.stopJob(jobId, 'failed');
      } else {
        // A job without pages completes as soon as it starts.
        await jobs.startJob(jobId);
      }
    }
    return { job: (await jobs.getJob(jobId)) ?? crawl.job, spec: crawl.spec };
  }

  #getLimiter({ account }: Caller): LimitFunction {
    return this.#limiterByAccount.getOrInsertComputed(account, () => pLimit(maxConcurrentCallsPerAccount));
  }

  #createClient({ job }: ProviderCrawl): FirecrawlClient {
    return new FirecrawlClient(this.#httpClient, this.#keyring.decryptJson<Provider>(job.secrets));
  }
}
