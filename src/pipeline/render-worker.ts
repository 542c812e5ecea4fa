import { AsyncLocalStorage } from 'node:async_hooks';
import { randomUUID } from 'node:crypto';
import type { ReleaseReason, RenderSource, RenderTask } from '../browser/render-source.ts';
import type { CheckNavigation, RenderedPage, RenderResult } from '../browser/render-types.ts';
import { createFailure } from '../core/failure.ts';
import type { Keyring } from '../core/keyring.ts';
import type { Logger } from '../core/log.ts';
import type { Metrics } from '../core/metrics.ts';
import type { FilePath } from '../core/page.ts';
import { compressJson } from '../core/serialization.ts';
import type { RobotsPolicy } from '../net/robots/policy.ts';
import type { Deadline } from '../queue/deadline.ts';
import type { LeaseManager } from '../queue/lease-manager.ts';
import { createStorageFullFailure, maxStalledCount } from '../queue/task-failures.ts';
import type { TaskRunner } from '../queue/task-runner.ts';
import { logUnexpectedError, retryWhileUnavailable } from '../store/outage.ts';
import { pollIntervalMs, topics } from '../store/pub-sub.ts';
import type { Store } from '../store/store.ts';
import type { ClaimedRender } from '../store/tasks.ts';
import type { Extractor } from './extractor.ts';
import { storeFile } from './files.ts';
import type { HostLimiter } from './host-limiter.ts';
import { buildPage } from './page-builder.ts';
import { decodeRenderMessage, type RenderMessage, type RenderResponse } from './render-message.ts';

export interface RenderWorkerDependencies {
  store: Store;
  leaseManager: LeaseManager;
  taskRunner: TaskRunner;
  extractor: Extractor;
  hostLimiter: HostLimiter;
  robotsPolicy: RobotsPolicy;
  keyring: Keyring;
  log: Logger;
  metrics?: Metrics;
}

/** The consumer side of the render queue. It leases renders to the browser pool, extracts their pages and stores the responses. */
export class RenderWorker implements RenderSource {
  readonly #dependencies: RenderWorkerDependencies;
  /** The claims in progress, and the renders whose response is not stored yet. */
  readonly #pendingOperations = new Set<Promise<void>>();
  /** The tokens of failed claims. Such a claim may have taken effect, so it is retried with the same token. */
  readonly #retryTokens: string[] = [];
  readonly #workerId = randomUUID();
  #isDraining = false;

  constructor(dependencies: RenderWorkerDependencies) {
    this.#dependencies = dependencies;
  }

  subscribe(listener: () => void): Disposable {
    const resources = new DisposableStack();
    // The embedded store calls listeners in the publisher's async context, whose memory scope a render must not inherit.
    resources.use(this.#dependencies.store.pubSub.subscribe(topics.renders, AsyncLocalStorage.bind(listener)));
    resources.use(setInterval(listener, pollIntervalMs).unref());
    return resources;
  }

  claimRender(freeTabCount: number): Promise<RenderTask | undefined> {
    const { promise, resolve } = Promise.withResolvers<RenderTask | undefined>();
    const operation: Promise<void> = this.#processNextRender(freeTabCount, resolve)
      .catch(logUnexpectedError(this.#dependencies.log))
      .finally(() => {
        this.#pendingOperations.delete(operation);
        resolve(undefined);
      });
    this.#pendingOperations.add(operation);
    return promise;
  }

  /** Stops claiming, and resolves when the response of every claimed render is stored. */
  async drain(): Promise<void> {
    this.#isDraining = true;
    await Promise.all(this.#pendingOperations);
  }

  /** Claims renders until one is passed to `startTask`. One that is stalled or cannot be decoded fails without a browser. */
  async #processNextRender(freeTabCount: number, startTask: (task: RenderTask) => void): Promise<void> {
    const { store, leaseManager, taskRunner } = this.#dependencies;
    const workerState = { workerId: this.#workerId, freeTabCount };
    let isStarted = false;
    while (!isStarted && !this.#isDraining) {
      const token = this.#retryTokens.pop() ?? randomUUID();
      const claim = await store.renders
        .claimRender(token, leaseManager.leaseMs, workerState)
        .catch((error: unknown) => {
          this.#retryTokens.push(token);
          throw error;
        });
      if (!claim) return;
      const response = await taskRunner.runTask({ token, stalledCount: claim.stalledCount }, ({ deadline }) =>
        this.#processRender(claim, deadline, (task) => {
          isStarted = true;
          startTask({ ...task, token });
        }),
      );
      await retryWhileUnavailable(() =>
        'releaseReason' in response
          ? store.renders.releaseRender(token, response.releaseReason === 'browser_failure')
          : store.renders.finishRender(token, compressJson(JSON.stringify(response))),
      );
    }
  }

  async #processRender(
    claim: ClaimedRender,
    deadline: Deadline,
    startTask: (task: Omit<RenderTask, 'token'>) => void,
  ): Promise<RenderResponse | { ok: false; releaseReason: ReleaseReason }> {
    const { store, keyring, hostLimiter, robotsPolicy } = this.#dependencies;
    const message = decodeRenderMessage(claim.payload, keyring);
    deadline.start(message.timeoutMs);
    const abortIfTaskEnded = async (): Promise<void> => {
      const state = await store.renders.getRenderResponse(claim.taskToken).catch(() => undefined);
      if (state === 'lost') deadline.abort();
    };
    using _subscription = store.pubSub.subscribe(topics.taskEnded(claim.taskToken), () => void abortIfTaskEnded());
    const acquireHostSlot: CheckNavigation = async (url, signal) => {
      const rules = await robotsPolicy.checkUrl(url, signal);
      if (!rules.ok) return rules;
      const waitingTask = { token: claim.taskToken, account: message.request.account };
      return hostLimiter.acquireNavigationSlot(waitingTask, url, rules.crawlDelayMs, signal);
    };
    const outcome = await new Promise<RenderResult | ReleaseReason>((resolve) => {
      const request = { ...message.request, timeoutMs: deadline.remainingMs, acquireHostSlot };
      startTask({ request, signal: deadline.signal, finish: resolve, release: resolve });
    });
    if (outcome === 'browser_failure' && claim.stalledCount + 1 >= maxStalledCount) {
      return createFailure(
        'fetch_failed',
        `The browser crashed or hung in all ${maxStalledCount} attempts to render the page.`,
      );
    }
    if (typeof outcome === 'string') return { ok: false, releaseReason: outcome };
    if (!outcome.ok || 'follow' in outcome) return outcome;
    this.#dependencies.metrics?.recordRender(outcome.engine);
    // The pool has released the tab, so extraction does not count against its concurrency.
    return await extractRenderedPage(this.#dependencies, message, outcome, deadline.signal);
  }
}

async function extractRenderedPage(
  { extractor, store }: Pick<RenderWorkerDependencies, 'extractor' | 'store'>,
  message: RenderMessage,
  { url, status, engine, html, screenshot, actions, warnings = [] }: RenderedPage,
  signal: AbortSignal,
): Promise<RenderResponse> {
  // A screenshot or an action's output is a result even if the page has no text.
  const options = screenshot || actions ? { ...message.extract, mayBeEmpty: true } : message.extract;
  const { account } = message.request;
  const input = { url, body: Buffer.from(html), contentType: 'text/html', rendered: true, options, account };
  const extraction = await extractor.extract(input, signal);
  if ('redirect' in extraction) return { ok: true, follow: extraction.redirect };
  const result = buildPage({ url, status, rendered: true, reason: message.reason }, extraction);
  if (!result.ok) return result;
  const { content } = result.page;
  if (warnings.length > 0) content.warnings = [...warnings, ...(content.warnings ?? [])];

  const storeFiles = (files: Uint8Array[] = []): Promise<(FilePath | undefined)[]> =>
    Promise.all(files.map((bytes) => storeFile(store.blobs, message.blobPrefix, bytes, account)));
  const paths = await Promise.all([
    storeFiles(screenshot && [screenshot]),
    storeFiles(actions?.screenshots),
    storeFiles(actions?.pdfs),
  ]);
  if (paths.flat().includes(undefined)) return createStorageFullFailure();
  const [[screenshotPath], screenshots, pdfs] = paths as [FilePath[], FilePath[], FilePath[]];
  return {
    ok: true,
    page: { ...result.page, engine, screenshot: screenshotPath, actions: actions && { ...actions, screenshots, pdfs } },
  };
}
