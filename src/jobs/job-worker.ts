import type { Keyring } from '../core/keyring.ts';
import type { Logger } from '../core/log.ts';
import { MemoryScope } from '../core/memory-scope.ts';
import { parseRequestUrl } from '../net/url.ts';
import type { LlmService } from '../pipeline/llm/llm-service.ts';
import { PagePipeline, type PagePipelineDependencies } from '../pipeline/page-pipeline.ts';
import type { HostBusy, Task } from '../pipeline/task.ts';
import type { LeaseManager } from '../queue/lease-manager.ts';
import { QueueWorker, type RunWithoutSlot } from '../queue/queue-worker.ts';
import { retryWhileUnavailable } from '../store/outage.ts';
import { createLeaseLostFailure } from '../queue/task-failures.ts';
import type { TaskRunner } from '../queue/task-runner.ts';
import { topics } from '../store/pub-sub.ts';
import type { Store } from '../store/store.ts';
import type { ClaimedPage } from '../store/tasks.ts';
import { parseCrawlRequest } from './crawl-request.ts';
import type { HandlerResult, RequestContext } from './handlers/request-handler.ts';
import { HostThrottle } from './host-throttle.ts';
import { createJobContextCache } from './job-context-cache.ts';
import { getJobBlobPrefix } from './spec.ts';
import { completeTask, type LeasedRequest } from './task-completion.ts';

export interface JobWorkerDependencies extends PagePipelineDependencies {
  store: Store;
  leaseManager: LeaseManager;
  taskRunner: TaskRunner;
  llmService: LlmService;
  keyring: Keyring;
  log: Logger;
}

/** How long a job's page may wait for a host slot or a browser. The wait does not count against its timeout. */
const maxSlotWaitMs = 600_000;

/** Starts a worker that claims, reads and completes up to `concurrency` job pages at a time. */
export function startJobWorker(dependencies: JobWorkerDependencies, concurrency: number): QueueWorker<ClaimedPage> {
  const { store, leaseManager, taskRunner, hostLimiter, robotsPolicy, keyring, log } = dependencies;
  const getJobContext = createJobContextCache(store.jobs, keyring);
  const hostThrottle = new HostThrottle();

  async function processPage(
    token: string,
    claim: ClaimedPage,
    runWithoutSlot: RunWithoutSlot,
    shutdownSignal: AbortSignal,
  ): Promise<void> {
    const { job: jobId, key } = claim;
    const request = parseCrawlRequest(claim.data);
    const target = parseRequestUrl(request.url);
    const host = target.ok ? target.url.host : '';
    const pauseHostMs = hostThrottle.reserveRequest(jobId, host);
    if (pauseHostMs > 0) {
      const { reservedCredits, data } = claim;
      return retryWhileUnavailable(() =>
        store.tasks.requeueTask(token, { delayMs: pauseHostMs, pauseHostMs, reservedCredits, data }),
      );
    }
    const lease: LeasedRequest = {
      host,
      token,
      claim,
      request,
      claimedAt: Date.now(),
      sentCredentials: Boolean(request.encryptedUrl),
    };

    using memoryScope = new MemoryScope(claim.account);
    const result = await taskRunner.runTask(
      { token, stalledCount: claim.stalledCount },
      async (run): Promise<HandlerResult> => {
        const jobContext = await getJobContext(jobId);
        if (!jobContext) return createLeaseLostFailure();
        const { account, plan, options, renderReservation, handleRequest } = jobContext;
        lease.sentCredentials ||= Object.keys(options.headers).length > 0;
        lease.jobContext = jobContext;
        run.deadline.start(options.timeoutMs);
        const task: Task<HostBusy> = {
          ...run,
          token,
          account,
          renderReservation,
          blobPrefix: getJobBlobPrefix(jobId),
          // The timeout of a map applies to the whole job, waits included.
          waitWithoutSlot: (wait) =>
            runWithoutSlot(plan.kind === 'map' ? wait : () => run.deadline.suspendDuring(maxSlotWaitMs, wait)),
          requeueOptions: {
            resumeUrl: request.resumeUrl,
            shutdownSignal,
            createBusyResult: (url) => ({ ok: false, busyUrl: url.href }),
          },
        };
        const pipeline = new PagePipeline(dependencies, task);
        const context: RequestContext = {
          jobId,
          key,
          request,
          options,
          task,
          pipeline,
          robotsPolicy,
          jobStore: store.jobs,
          counterStore: store.counters,
          baselineStore: store.baselines,
          keyring,
        };
        const response = await memoryScope.runInScope(() => handleRequest(context), {
          wrapWait: (wait) => task.waitWithoutSlot(wait),
        });
        if (!('body' in response && 'page' in response.body)) return response;
        // The model runs after the handler, so that it receives no page that a crawl skips.
        const read = { ok: true, page: response.body.page, credits: response.credits } as const;
        const output = await dependencies.llmService.addOutputs(task, read, options.llm);
        return output.ok ? { ...response, body: { page: output.page }, credits: output.credits } : output;
      },
    );

    // Storing the result can take a long time during an outage of the blob store.
    using _renewal = leaseManager.trackLease(token);
    await completeTask({ ...dependencies, hostThrottle }, lease, result);
  }

  return new QueueWorker<ClaimedPage>(store.pubSub, log, {
    topic: topics.pages,
    concurrency,
    claim: (token) => store.tasks.claimTask(token, leaseManager.leaseMs, hostLimiter.limit),
    run: processPage,
  });
}
