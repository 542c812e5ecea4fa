import { randomUUID } from 'node:crypto';
import { createFailure, type Result } from '../core/failure.ts';
import type { Keyring } from '../core/keyring.ts';
import { computeShortHash } from '../core/serialization.ts';
import type { AddressGuard } from '../net/egress/guard.ts';
import { addUrlCredentials } from '../net/http/fetch.ts';
import { getHostAndPort, parseRequestUrl, stripCredentials } from '../net/url.ts';
import type { LlmService } from '../pipeline/llm/llm-service.ts';
import { getInitialReservation } from '../pipeline/pricing.ts';
import { checkQueueQuota, createStorageFullFailure } from '../queue/task-failures.ts';
import type { Caller } from '../store/accounts.ts';
import type { FrontierEntry, Job, JobListQuery } from '../store/jobs.ts';
import type { Store } from '../store/store.ts';
import { deleteJob } from './cleanup.ts';
import { type CrawlRequest, serializeCrawlRequest } from './crawl-request.ts';
import { addEntries, computePageKey, computeSitemapKey, createAuxiliaryEntry } from './frontier/entries.ts';
import { createScanEntry } from './handlers/baseline-scan.ts';
import type { CreateJobOptions, SubscribeWebhook } from './job-options.ts';
import { countTotalPages, hasEnded } from './results.ts';
import {
  applyJobSecrets,
  getJobBlobPrefix,
  getJobSecrets,
  jobRetentionMs,
  type JobSecrets,
  type JobSpec,
  maxJobPages,
  parseJobSpec,
  secretParamNames,
  serializeJobSpec,
} from './spec.ts';
import { storeCompletedKeys, loadUnfinishedWork, type UnfinishedWork } from './unfinished-work.ts';

export interface AppendUrlsOptions {
  urls: string[];
  /** Replace the secrets of a completed batch, which were erased. */
  secrets: JobSecrets;
  subscribeWebhook?: SubscribeWebhook;
  /** A second call with the same key adds nothing. */
  idempotencyKey?: string;
}

interface ParsedJob {
  job: Job;
  spec: JobSpec;
}

export type JobLookupResult = Result<ParsedJob>;

export interface ParsedJobList {
  jobs: ParsedJob[];
  nextCursor?: string;
}

export interface JobServiceDependencies {
  store: Store;
  keyring: Keyring;
  addressGuard: AddressGuard;
  llmService: LlmService;
  /** LEAFMILL_JOB_RETENTION_HOURS in milliseconds. */
  jobRetentionMs?: number;
}

const unlimited = 1_000_000_000;
/** Frontier entries beyond a crawl's page limit, which it ranks and uses in place of duplicates. */
const extraFrontierCapacity = 10_000;
const maxActiveJobs = 1000;
const maxUrlLength = 10_000;
/** Excludes the records of providers' crawls, which share the store and have another spec. */
const jobIdPattern = /^[\w-]{1,64}$/;
const hourMs = 3_600_000;

/** Creates, finds, retries, cancels and deletes an account's jobs. */
export class JobService {
  readonly #store: Store;
  readonly #keyring: Keyring;
  readonly #addressGuard: AddressGuard;
  readonly #llmService: LlmService;
  readonly #retentionMs: number;

  constructor({
    store,
    keyring,
    addressGuard,
    llmService,
    jobRetentionMs: retentionMs = jobRetentionMs,
  }: JobServiceDependencies) {
    this.#store = store;
    this.#keyring = keyring;
    this.#addressGuard = addressGuard;
    this.#llmService = llmService;
    this.#retentionMs = retentionMs;
  }

  createJob(caller: Caller, jobOptions: CreateJobOptions): Promise<Result<{ id: string }>> {
    return this.#createJob(caller, jobOptions);
  }

  /**
   * Starts a job of the failed and unread pages of the ended job `id`, with its options. `secrets` replaces the secret
   * parameters, which were erased. A crawl follows the links of those pages, except to pages that it has returned.
   */
  async retryJob(caller: Caller, id: string, secrets: Partial<JobSecrets>): Promise<Result<{ id: string }>> {
    const lookup = await this.findJob(caller, id);
    if (!lookup.ok) return lookup;
    const { job, spec } = lookup;
    if (!hasEnded(job))
      return createFailure('invalid_parameter', `Job ${id} is still running. Wait for it to end, or cancel it.`);
    const work = await loadUnfinishedWork(this.#store, job, spec);
    if (work.requests.length === 0)
      return createFailure('invalid_parameter', `Job ${id} has no failed or unread page.`);
    const { options, responseOptions, secretParams = [], ...plan } = spec;
    const missingParams = secretParams.filter((name) => !secrets[name]);
    if (missingParams.length > 0) {
      const message = `Job ${id} had ${missingParams.join(' and ')}, which were erased when it ended. Send them again. To retry without headers or actions, send an empty value.`;
      return createFailure('invalid_parameter', message);
    }
    if (plan.kind === 'crawl') {
      plan.maxPages -= job.completed;
      if (plan.maxPages <= 0)
        return createFailure('invalid_parameter', `Crawl ${id} has returned its max_pages of ${job.completed}.`);
    }
    const jobOptions: CreateJobOptions = {
      plan:
        plan.kind === 'batch'
          ? { kind: 'batch', urls: work.requests.map((request) => this.#getFullUrl(request)) }
          : plan,
      options: applyJobSecrets(options, secrets),
      concurrency: job.concurrency,
      responseOptions,
    };
    return this.#createJob(caller, jobOptions, plan.kind === 'crawl' ? work : undefined);
  }

  /** With `work`, a crawl starts from its requests instead of the start URL. */
  async #createJob(
    caller: Caller,
    jobOptions: CreateJobOptions,
    work?: UnfinishedWork,
  ): Promise<Result<{ id: string }>> {
    const { id = randomUUID(), plan, concurrency = unlimited, responseOptions } = jobOptions;
    const preparation = await this.#llmService.prepareOptions(caller.account, jobOptions.options);
    if (!preparation.ok) return preparation;
    const { options } = preparation;
    const { jobs } = this.#store;
    const reservedCredits = getInitialReservation(options);
    const secrets: JobSecrets = { ...jobOptions.secrets, ...getJobSecrets(options) };
    // A job writes to the cache only if it also reads from it, since a large job would evict every other page.
    const storeInCache = options.storeInCache && options.maxAgeMs > 0;
    const commonSpec = { options: { ...applyJobSecrets(options, {}), storeInCache }, responseOptions };
    let spec: JobSpec;
    let entries: IteratorObject<FrontierEntry>;
    if (plan.kind === 'batch') {
      spec = { kind: 'batch', ...commonSpec };
      entries = this.#generateBatchEntries(plan.urls, reservedCredits);
    } else {
      const target = this.checkUrl(plan.url);
      if (!target.ok) return target;
      const url = stripCredentials(target.url);
      secrets.headers = addUrlCredentials(target.url, options.headers);
      spec = { ...plan, url: url.href, ...commonSpec };
      const requests = work?.requests ?? [{ url: url.href, addedAt: Date.now() }];
      entries = requests.values().map((request) => createSiteEntry(request, plan.rules.ignoreQuery, reservedCredits));
    }
    spec.secretParams = secretParamNames.filter((name) => Object.keys(secrets[name] ?? {}).length > 0);

    const queuedUrls = plan.kind === 'batch' ? plan.urls : (work?.requests ?? [plan]).map(({ url }) => url);
    const quota = await this.#checkQuotas(caller, reservedCredits, queuedUrls);
    if (!quota.ok) return quota;
    const maxPages = plan.kind === 'crawl' ? plan.maxPages : unlimited;
    const isCreated = await jobs.createJob({
      id,
      ...caller,
      spec: serializeJobSpec(spec),
      secrets: this.#keyring.encryptJson(secrets),
      maxPages,
      maxWaiting: maxPages + extraFrontierCapacity,
      concurrency: plan.kind === 'crawl' && plan.delayMs ? 1 : concurrency,
      retentionMs: this.#retentionMs,
    });
    const status = isCreated ? 'open' : (await jobs.getJob(id))?.status;
    if (!status)
      return createFailure('overloaded', `An expired job with id ${id} is still being deleted. Retry in a minute.`);
    if (status === 'open') {
      await addEntries(jobs, id, entries);
      if (work && !(await storeCompletedKeys(this.#store, caller.account, id, work.completedKeys)))
        return createStorageFullFailure();
      await jobOptions.subscribeWebhook?.(caller.account, id, 0);
    }
    await jobs.startJob(id);
    return { ok: true, id };
  }

  /** Adds URLs to a running or completed batch. They are read with the batch's options. */
  async appendUrls(
    caller: Caller,
    id: string,
    { urls, secrets, subscribeWebhook, idempotencyKey }: AppendUrlsOptions,
  ): Promise<Result> {
    const { jobs, blobs } = this.#store;
    const lookup = await this.findJob(caller, id);
    if (!lookup.ok) return lookup;
    const { job, spec } = lookup;
    if (spec.kind !== 'batch')
      return createFailure('invalid_parameter', `URLs can be added to a batch, not to a ${spec.kind}.`);
    const markerName = idempotencyKey && `append-${Buffer.from(computeShortHash(idempotencyKey)).toString('hex')}`;
    if (markerName) {
      const [marker] = await blobs.getBlobs(getJobBlobPrefix(id), [markerName]);
      if (marker) return { ok: true };
    }
    const pageCount = countTotalPages(job);
    if (pageCount + urls.length > maxJobPages) {
      const message = `A batch takes at most ${maxJobPages.toLocaleString('en')} URLs, and this one has ${pageCount}.`;
      return createFailure('invalid_parameter', message);
    }
    const reservedCredits = getInitialReservation(applyJobSecrets(spec.options, secrets));
    const quota = await this.#checkQuotas(caller, reservedCredits, urls, job.status === 'running');
    if (!quota.ok) return quota;

    const entries = this.#generateBatchEntries(urls, reservedCredits);
    const state = await addEntries(jobs, id, entries, { secrets: this.#keyring.encryptJson(secrets) });
    if (state === 'ended')
      return createFailure('invalid_parameter', `Batch ${id} was cancelled or has failed, so it takes no more URLs.`);
    await subscribeWebhook?.(caller.account, id, job.rowCount);
    if (markerName) await blobs.putBlob(getJobBlobPrefix(id), markerName, Uint8Array.of(1), caller.account);
    return { ok: true };
  }

  /** Returns `not_found` for another account's job. */
  async findJob(caller: Caller, id: string): Promise<JobLookupResult> {
    const job = jobIdPattern.test(id) ? await this.#store.jobs.getJob(id) : undefined;
    if (job?.account !== caller.account)
      return createFailure(
        'not_found',
        `There is no such job. Jobs expire ${this.#retentionMs / hourMs} hours after they end.`,
      );
    return { ok: true, ...parseJob(job) };
  }

  /** Returns one page of the account's jobs, newest first. */
  async listJobs(caller: Caller, query: JobListQuery): Promise<ParsedJobList> {
    const { jobs, nextCursor } = await this.#store.jobs.listJobs(caller.account, query);
    return { jobs: jobs.filter(({ id }) => jobIdPattern.test(id)).map(parseJob), nextCursor };
  }

  /** Returns all of the account's running jobs, oldest first. */
  async listActiveJobs(caller: Caller): Promise<ParsedJobList> {
    return { jobs: (await this.#store.jobs.listActiveJobs(caller.account)).map(parseJob) };
  }

  /** Cancels the running jobs that the key `keyId` started, and returns their ids. */
  async cancelKeyJobs(account: string, keyId: string): Promise<string[]> {
    const { jobs } = this.#store;
    const cancelledIds: string[] = [];
    for (const job of await jobs.listActiveJobs(account)) {
      if (job.keyId === keyId && (await jobs.stopJob(job.id, 'cancelled'))) cancelledIds.push(job.id);
    }
    return cancelledIds;
  }

  /** Cancels a running job, and returns its new state. A job that has ended is returned unchanged. */
  async cancelJob(caller: Caller, id: string): Promise<JobLookupResult> {
    const lookup = await this.findJob(caller, id);
    if (!lookup.ok) return lookup;
    const isCancelled = await this.#store.jobs.stopJob(id, 'cancelled');
    return isCancelled ? this.findJob(caller, id) : lookup;
  }

  /** Cancels a job and deletes it with its results. */
  async deleteJob(caller: Caller, id: string): Promise<JobLookupResult> {
    const lookup = await this.cancelJob(caller, id);
    if (lookup.ok) await deleteJob(this.#store, id);
    return lookup;
  }

  /** Parses a URL, and rejects a literal IP address that `addressGuard` blocks. A host name is checked on connection. */
  checkUrl(text: string, addressGuard = this.#addressGuard): Result<{ url: URL }> {
    const target = parseRequestUrl(text);
    if (!target.ok) return target;
    const { host } = getHostAndPort(target.url);
    const blockReason = /^[\d.]+$|:/.test(host) && addressGuard.getBlockReason(host);
    return blockReason ? createFailure('invalid_url', blockReason) : target;
  }

  async #checkQuotas(
    caller: Caller,
    reservedCredits: number,
    urls: string[],
    isAlreadyActive = false,
  ): Promise<Result> {
    const { accounts, blobs, jobs } = this.#store;
    const [account, hasFreeSpace, activeJobCount] = await Promise.all([
      accounts.getAccount(caller.account),
      blobs.hasFreeSpace(caller.account),
      jobs.countActiveJobs(caller.account),
    ]);
    if (account?.metered && account.available + account.held < reservedCredits) {
      return createFailure(
        'insufficient_credits',
        `The balance is too low to read a single page, which needs ${reservedCredits}.`,
      );
    }
    if (activeJobCount >= maxActiveJobs && !isAlreadyActive) {
      return createFailure(
        'concurrency_limit',
        `The account already has ${maxActiveJobs} jobs running, which is the limit.`,
      );
    }
    if (!hasFreeSpace) return createStorageFullFailure();
    // These entries have the size of the real ones, without the cost of parsing each URL.
    const entries = urls.values().map((url): FrontierEntry => {
      const data = serializeCrawlRequest({ url: url.slice(0, maxUrlLength), addedAt: Date.now() });
      return { key: '', host: '', rank: 0, reservedCredits, data };
    });
    return account ? checkQueueQuota(account, entries) : { ok: true };
  }

  #getFullUrl({ url, encryptedUrl }: CrawlRequest): string {
    return encryptedUrl ? this.#keyring.decryptJson<string>(encryptedUrl) : url;
  }

  /** Yields an entry per URL. An invalid URL gets one too, so that it appears among the job's failures. */
  *#generateBatchEntries(urls: string[], reservedCredits: number): Generator<FrontierEntry> {
    const seenKeys = new Set<string>();
    for (const [index, text] of urls.entries()) {
      const target = parseRequestUrl(text);
      const key = computeShortHash(target.ok ? target.url.href.replace(/#(?![/!]).*/, '') : text);
      if (seenKeys.has(key)) {
        yield { key: `${key}-${index}`, skip: 'duplicate' };
        continue;
      }
      seenKeys.add(key);
      const request: CrawlRequest = { url: text.slice(0, maxUrlLength), addedAt: Date.now() };
      if (target.ok && (target.url.username || target.url.password)) {
        request.url = stripCredentials(target.url).href;
        request.encryptedUrl = this.#keyring.encryptJson(text);
      }
      yield {
        key,
        host: target.ok ? target.url.host : 'invalid.',
        rank: 0,
        reservedCredits,
        data: serializeCrawlRequest(request),
      };
    }
  }
}

function parseJob(job: Job): ParsedJob {
  return { job, spec: parseJobSpec(job.spec) };
}

/** Returns the frontier entry for a start page, or for a request that a retry takes over. */
function createSiteEntry(request: CrawlRequest, ignoreQuery: boolean, reservedCredits: number): FrontierEntry {
  if (request.baselineCursor !== undefined) return createScanEntry(request);
  const url = new URL(request.url);
  if (request.isSitemap) return createAuxiliaryEntry(request, computeSitemapKey(url), 0);
  const key = computePageKey(url, ignoreQuery);
  return { key, host: url.host, rank: 0, reservedCredits, data: serializeCrawlRequest(request) };
}
