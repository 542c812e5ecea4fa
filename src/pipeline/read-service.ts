import { randomUUID } from 'node:crypto';
import { createFailure, createTimeoutFailure, type Result } from '../core/failure.ts';
import type { Logger } from '../core/log.ts';
import { defaultReadOptions, type ReadOptions } from '../core/options.ts';
import type { ReadResult } from '../core/page.ts';
import { parseRequestUrl } from '../net/url.ts';
import type { LeaseManager } from '../queue/lease-manager.ts';
import { createLeaseLostFailure, createStorageFullFailure } from '../queue/task-failures.ts';
import type { TaskRunner } from '../queue/task-runner.ts';
import type { Caller } from '../store/accounts.ts';
import { logUnexpectedError, retryWhileUnavailable } from '../store/outage.ts';
import type { Store } from '../store/store.ts';
import type { CompletionState, TaskCompletion } from '../store/tasks.ts';
import type { AccountLimiter, SlotWaitOptions } from './account-limiter.ts';
import { type PendingUpdate, serializeUpdate } from './baseline.ts';
import { createExpiringBlobPrefix } from './files.ts';
import { getHostBackoffMs } from './host-limiter.ts';
import type { LlmService } from './llm/llm-service.ts';
import { buildPage } from './page-builder.ts';
import { enrichPage } from './page-enrichment.ts';
import { PagePipeline, type PagePipelineDependencies } from './page-pipeline.ts';
import { getInitialReservation, getRenderReservation, prices } from './pricing.ts';
import type { Task } from './task.ts';

export interface ReadServiceDependencies extends PagePipelineDependencies {
  store: Store;
  accountLimiter: AccountLimiter;
  leaseManager: LeaseManager;
  taskRunner: TaskRunner;
  llmService: LlmService;
  log: Logger;
}

export interface ReadContext extends SlotWaitOptions {
  caller: Caller;
  /** Aborts when the caller disconnects, which cancels the read free of charge. */
  signal: AbortSignal;
}

export interface Upload {
  /** The base URL of relative links. */
  url?: string;
  body: Uint8Array;
  contentType?: string;
}

export type UploadOptions = Pick<ReadOptions, 'extract' | 'derived' | 'llm' | 'timeoutMs'>;

interface TaskOptions {
  reservedCredits: number;
  /** The total credits to reserve if the task renders a page. */
  renderReservation?: number;
  timeoutMs: number;
  sentCredentials?: boolean;
}

/** Runs single reads while the caller waits: acquires an account slot, reads the page and charges for it. */
export class ReadService {
  readonly #dependencies: ReadServiceDependencies;

  constructor(dependencies: ReadServiceDependencies) {
    this.#dependencies = dependencies;
  }

  async readPage(context: ReadContext, url: string, options: ReadOptions): Promise<ReadResult> {
    const target = parseRequestUrl(url);
    if (!target.ok) return target;
    const sentCredentials = Boolean(target.url.username) || Object.keys(options.headers).length > 0;
    return this.#runPageTask(context, { ...options, sentCredentials }, (task) =>
      new PagePipeline(this.#dependencies, task).readPage(target.url, options),
    );
  }

  /** Extracts an uploaded file. It is never rendered. */
  readUpload(context: ReadContext, upload: Upload, options: UploadOptions): Promise<ReadResult> {
    return this.#runPageTask(
      context,
      { ...defaultReadOptions, llm: options.llm, timeoutMs: options.timeoutMs },
      async ({ account, deadline, stageTimer }) => {
        stageTimer.startStage('extract');
        const url = upload.url ?? 'about:blank';
        const input = { ...upload, url, options: options.extract, account };
        const extraction = await this.#dependencies.extractor.extract(input, deadline.signal, deadline.remainingMs);
        if ('redirect' in extraction)
          return createFailure('unsupported_content', `The file only redirects to ${extraction.redirect}.`);
        const result = buildPage({ url, rendered: false, reason: 'upload' }, extraction);
        if (!result.ok) return result;
        if (!result.page.content.markdown)
          return createFailure('unsupported_content', 'The file has no content until its scripts run.');
        const enrichment = await enrichPage(result.page, options.derived, deadline.signal);
        return enrichment.ok ? { ...enrichment, credits: prices.static } : enrichment;
      },
    );
  }

  /** Reserves the price of a page and its language model outputs, runs `read`, and adds the outputs. */
  async #runPageTask(
    context: ReadContext,
    requestOptions: ReadOptions & Pick<TaskOptions, 'sentCredentials'>,
    read: (task: Task) => Promise<ReadResult>,
  ): Promise<ReadResult> {
    const { llmService, metrics } = this.#dependencies;
    const preparation = await llmService.prepareOptions(context.caller.account, requestOptions);
    if (!preparation.ok) return preparation;
    const { options } = preparation;
    const taskOptions = {
      reservedCredits: getInitialReservation(options),
      renderReservation: getRenderReservation(options),
      timeoutMs: options.timeoutMs,
      sentCredentials: options.sentCredentials,
    };
    const startedAt = performance.now();
    const result = await this.runChargedTask(context, taskOptions, async (task) => {
      const readResult = await read(task);
      return readResult.ok ? llmService.addOutputs(task, readResult, options.llm) : readResult;
    });
    if (!context.signal.aborted) metrics?.recordPage('single', result, performance.now() - startedAt);
    return result;
  }

  /** Runs `operation` in one of the account's slots, and charges the credits that it returns. A failure is free. */
  async runChargedTask<Output extends { credits: number; baselineUpdate?: PendingUpdate }>(
    context: ReadContext,
    options: TaskOptions,
    operation: (task: Task) => Promise<Result<Output>>,
  ): Promise<Result<Output>> {
    const { accountLimiter, leaseManager, taskRunner } = this.#dependencies;
    const { caller, signal } = context;
    const token = randomUUID();
    let isAdmitted = false;

    let result = await taskRunner.runTask(
      { token, signal, isLeaseAcquired: () => isAdmitted },
      async (run): Promise<Result<Output>> => {
        run.deadline.start(options.timeoutMs);
        run.stageTimer.startStage('account_slot');
        const slot = await accountLimiter.acquireSlot(
          { ...caller, token, reservedCredits: options.reservedCredits, leaseMs: leaseManager.leaseMs },
          context,
          run.deadline.signal,
        );
        if (!slot.ok) return slot;
        isAdmitted = true;
        return operation({
          ...run,
          token,
          account: caller.account,
          blobPrefix: createExpiringBlobPrefix(caller.account),
          renderReservation: options.renderReservation ?? options.reservedCredits,
          waitWithoutSlot: (wait) => wait(),
        });
      },
    );

    if (result.ok && !signal.aborted) {
      const baselineUpdate = result.baselineUpdate && serializeUpdate(result.baselineUpdate);
      const state = await this.#completeTask(token, { credits: result.credits, baselineUpdate });
      if (state === 'lost') result = createLeaseLostFailure();
      if (state === 'storage_full') {
        await this.#completeTask(token, { credits: 0 });
        result = createStorageFullFailure();
      }
    } else {
      const hostBackoffMs = result.ok ? 0 : getHostBackoffMs(result.failure, Boolean(options.sentCredentials));
      const completion = this.#completeTask(token, { credits: 0, pauseHostMs: hostBackoffMs });
      // After `overloaded` the store may be unavailable, so the caller does not wait for it again.
      if (result.ok || result.failure.code !== 'overloaded') await completion;
      if (result.ok) result = createTimeoutFailure('completing the read');
    }
    return result;
  }

  /**
   * Returns `unknown` if the store is unavailable, and retries in the background. The charge may have been made, so the
   * caller must receive its page.
   */
  async #completeTask(token: string, completion: TaskCompletion): Promise<CompletionState | 'unknown'> {
    const { store, log } = this.#dependencies;
    const sendCompletion = (): Promise<CompletionState> => store.tasks.completeTask(token, completion);
    try {
      return await sendCompletion();
    } catch {
      retryWhileUnavailable(sendCompletion).catch(logUnexpectedError(log));
      return 'unknown';
    }
  }
}
