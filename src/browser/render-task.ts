import { createFailure, createTimeoutFailure } from '../core/failure.ts';
import type { Logger } from '../core/log.ts';
import { hasCredentialsOrActions } from '../core/options.ts';
import type { MemoryMonitor } from './memory/monitor.ts';
import type { KillReason } from './memory/renderer-tracker.ts';
import { needsPainting, renderInTab, type RenderPolicy } from './page/render.ts';
import type { TabLease } from './pooled-browser.ts';
import type { ReleaseReason, RenderTask } from './render-source.ts';
import type { RenderRequest, RenderResult } from './render-types.ts';
import type { TabRequirements } from './tabs/tab-pool.ts';

const heapSampleIntervalMs = 500;

export interface RenderTaskOptions {
  policy: RenderPolicy;
  memoryMonitor: MemoryMonitor;
  maxPageBytes: number;
  log: Logger;
}

function getTabRequirements({ account, document, headers, options }: RenderRequest): TabRequirements {
  const isMobile = options.mobile ?? false;
  const isSingleUse = isMobile || hasCredentialsOrActions(headers, options) || needsPainting(options);
  const usesPlaywright = Boolean(options.actions?.length || options.waitFor);
  return { account, url: new URL(document.url), isMobile, isSingleUse, usesPlaywright };
}

function getKillOutcome(reason: KillReason, maxPageBytes: number): RenderResult | ReleaseReason {
  if (reason === 'preempted') return 'low_memory';
  if (reason === 'out_of_memory')
    return createFailure('overloaded', 'The browser ran out of memory while rendering the page.');
  const message = `The page exceeded the browser's memory limit of ${maxPageBytes / 2 ** 20} MB per page.`;
  return createFailure('fetch_failed', message, { permanent: true });
}

/** Renders `task` in a tab of `lease`. Returns its result, or the reason to return it to the queue. Never rejects. */
export async function runRenderTask(
  { request, signal }: RenderTask,
  lease: TabLease,
  { policy, memoryMonitor, maxPageBytes, log }: RenderTaskOptions,
): Promise<RenderResult | ReleaseReason> {
  const { browser, rendererTracker } = lease.owner;
  const killController = new AbortController();
  let killReason: KillReason | undefined;
  try {
    signal.throwIfAborted();
    const tab = await lease.acquireTab(getTabRequirements(request));
    tab.sessions.onProcessExit = () => {
      killReason ??= rendererTracker.getKillReason();
      if (killReason) killController.abort();
    };
    // The monitor limits each process. This limits the sum over a page's processes.
    using _heapTimer = setInterval(() => {
      if (tab.sessions.sessionCount === 1 || memoryMonitor.totalRendererBytes <= maxPageBytes) return;
      if (tab.sessions.sampleHeapBytes() <= maxPageBytes) return;
      killReason ??= 'page_limit';
      killController.abort();
    }, heapSampleIntervalMs);
    const result = await renderInTab(tab, request, policy, AbortSignal.any([signal, killController.signal]));
    return killReason ? getKillOutcome(killReason, maxPageBytes) : result;
  } catch (error) {
    if (killReason) return getKillOutcome(killReason, maxPageBytes);
    if (signal.aborted) return createTimeoutFailure('rendering the page');
    // A tab's renderer can be preempted while the tab is being set up.
    if (rendererTracker.getKillReason() === 'preempted') return 'low_memory';
    if (!(await browser.ping())) return 'browser_failure';
    log.error({ err: error }, 'Render failed with an unexpected error');
    return createFailure('internal_error', 'The render failed with an unexpected browser error.');
  }
}
