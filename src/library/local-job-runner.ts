import { randomUUID } from 'node:crypto';
import { addAbortListener } from 'node:events';
import { serializeJob, serializeJobResult } from '../gateway/reader/job-serializer.ts';
import type { CreateJobOptions } from '../jobs/job-options.ts';
import { JobService } from '../jobs/job-service.ts';
import { defaultPaging, followResults, hasEnded, type JobResult } from '../jobs/results.ts';
import type { JobSpec } from '../jobs/spec.ts';
import { localCaller } from '../server/embedded.ts';
import type { Services } from '../server/services.ts';
import type { Job } from '../store/jobs.ts';
import { LeafmillError, requireSuccess } from './error.ts';
import { convertToResponse, loadDataUrls } from './responses.ts';
import type { ProgressOptions } from './types.ts';

/** Identifies the jobs of one run: the first one and the retries that resumed it. It is stored in their spec. */
interface Run {
  id: string;
  /** An HMAC of the plan and the options, without header values, since a session cookie may have been renewed. */
  fingerprint: string;
  startedAt: number;
}

interface StoredJob {
  job: Job;
  spec: JobSpec;
}

/** An older run starts again, since the pages that it finished may have changed. */
const maxResumeAgeMs = 86_400_000;
/** A job is deleted when its results are consumed. Until then it has changes that the baseline does not report again. */
const jobRetentionMs = 10 * 365 * 86_400_000;

/** Runs jobs on embedded services, and yields their results in the Reader API's shape. */
export class LocalJobRunner {
  readonly #services: Services;
  readonly #jobService: JobService;
  /** Aborts when the services close. */
  readonly #closeSignal: AbortSignal;
  /** The jobs that an iterator is reading. */
  readonly #activeIds = new Set<string>();

  constructor(services: Services, closeSignal: AbortSignal) {
    this.#services = services;
    this.#jobService = new JobService({ ...services, jobRetentionMs });
    this.#closeSignal = closeSignal;
  }

  /** Cancels the running jobs, including those of a killed process, and deletes the jobs that cannot be resumed. */
  async stopJobs(): Promise<void> {
    for (const { job, spec } of await this.#listJobs()) await this.#stopJob(job.id, Boolean(spec.options.tracking));
  }

  async deleteInterruptedJobs(baselineName: string): Promise<void> {
    for (const { job } of await this.#listInterruptedJobs(baselineName)) await this.#stopJob(job.id, false);
  }

  /**
   * Yields the results of a job. A tracked job first yields the stored results of interrupted runs under its baseline
   * name, and continues the last run if that has the same fingerprint. Throws after the last result if the job failed.
   */
  async *runJob<Response>(
    jobOptions: CreateJobOptions,
    signal: AbortSignal,
    onProgress?: ProgressOptions['onProgress'],
  ): AsyncGenerator<Response> {
    signal.throwIfAborted();
    const { store } = this.#services;
    const { tracking } = jobOptions.options;
    const interruptedJobs = tracking ? await this.#listInterruptedJobs(tracking.name) : [];
    let isResumable = Boolean(tracking);
    await using stack = new AsyncDisposableStack();
    const acquireJob = (id: string): void => {
      this.#activeIds.add(id);
      stack.defer(async () => {
        if (!this.#closeSignal.aborted) await this.#stopJob(id, isResumable);
        this.#activeIds.delete(id);
      });
    };
    for (const { job } of interruptedJobs) acquireJob(job.id);

    const run = this.#createRun(jobOptions);
    const lastJob = interruptedJobs.at(-1);
    const resumedJob = lastJob && canResumeRun(getRun(lastJob), run) ? lastJob : undefined;
    const startedId = await this.#startJob(jobOptions, run, resumedJob?.job);
    if (startedId) {
      acquireJob(startedId);
      // The consumer may never request another result, so the iterator cannot be what cancels the job.
      stack.use(addAbortListener(signal, () => void store.jobs.stopJob(startedId, 'cancelled')));
    }

    for (const storedJob of interruptedJobs) {
      const isResumed = resumedJob && getRun(storedJob).id === getRun(resumedJob).id;
      // Failed pages are read again. Of another run, only the changes are needed.
      const isNeeded = (result: JobResult): boolean =>
        'page' in result && (isResumed || result.page.change?.status !== 'unchanged');
      for await (const { results } of followResults(store, storedJob.job.id, defaultPaging, signal))
        yield* this.#serializeResults<Response>(results.filter(isNeeded), storedJob.spec, signal);
    }
    signal.throwIfAborted();
    const lookup = await this.#jobService.findJob(localCaller, startedId ?? resumedJob!.job.id);
    const { spec } = requireSuccess(lookup);
    let { job } = requireSuccess(lookup);
    const reportProgress = async (status: Job['status']): Promise<unknown> =>
      onProgress?.(convertToResponse(await serializeJob(store, { ...job, status }, spec)));
    for await (const page of startedId ? followResults(store, startedId, defaultPaging, signal) : []) {
      job = page.job;
      await reportProgress('running');
      yield* this.#serializeResults<Response>(page.results, spec, signal);
    }
    signal.throwIfAborted();
    await reportProgress(job.status);
    isResumable = false;
    if (job.status !== 'completed') throw createStopError(job);
  }

  /** Creates the job, or the retry of `resumedJob`. Returns undefined if `resumedJob` has no page left to read. */
  async #startJob(jobOptions: CreateJobOptions, run: Run, resumedJob?: Job): Promise<string | undefined> {
    if (!resumedJob) {
      const responseOptions = { ...(jobOptions.responseOptions as object), run };
      return requireSuccess(await this.#jobService.createJob(localCaller, { ...jobOptions, responseOptions })).id;
    }
    if (resumedJob.failed === 0 && !resumedJob.skipped['stopped']) return undefined;
    const { headers, browser } = jobOptions.options;
    const secrets = { headers, actions: browser.actions };
    return requireSuccess(await this.#jobService.retryJob(localCaller, resumedJob.id, secrets)).id;
  }

  #createRun({ plan, options, responseOptions }: CreateJobOptions): Run {
    const input = [plan, responseOptions, { ...options, headers: Object.keys(options.headers) }];
    return { id: randomUUID(), fingerprint: this.#services.keyring.sign(JSON.stringify(input)), startedAt: Date.now() };
  }

  async *#serializeResults<Response>(
    results: JobResult[],
    spec: JobSpec,
    signal: AbortSignal,
  ): AsyncGenerator<Response> {
    for (const result of results) {
      signal.throwIfAborted();
      const getDataUrl = await loadDataUrls(this.#services.store.blobs, 'page' in result ? result.page : undefined);
      yield convertToResponse(serializeJobResult(result, spec, getDataUrl));
    }
  }

  async #stopJob(id: string, isResumable: boolean): Promise<void> {
    await (isResumable ? this.#jobService.cancelJob(localCaller, id) : this.#jobService.deleteJob(localCaller, id));
  }

  async #listInterruptedJobs(baselineName: string): Promise<StoredJob[]> {
    return (await this.#listJobs()).filter(
      ({ job, spec }) => spec.options.tracking?.name === baselineName && hasEnded(job) && !this.#activeIds.has(job.id),
    );
  }

  /** Returns all jobs, oldest first. */
  async #listJobs(): Promise<StoredJob[]> {
    const jobs: StoredJob[] = [];
    let cursor: string | undefined;
    do {
      const list = await this.#jobService.listJobs(localCaller, { cursor, limit: 1000 });
      jobs.push(...list.jobs);
      cursor = list.nextCursor;
    } while (cursor);
    return jobs.toReversed();
  }
}

function getRun({ spec }: StoredJob): Run {
  return (spec.responseOptions as { run: Run }).run;
}

function canResumeRun(interruptedRun: Run, run: Run): boolean {
  return interruptedRun.fingerprint === run.fingerprint && run.startedAt - interruptedRun.startedAt < maxResumeAgeMs;
}

function createStopError({ status, reason = status }: Job): LeafmillError {
  const code = reason === 'skip_limit' ? 'unsupported_content' : 'overloaded';
  return new LeafmillError({ code, message: `The job stopped before it read every page: ${reason}.` });
}
