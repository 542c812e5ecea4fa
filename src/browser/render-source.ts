import type { RenderRequest, RenderResult } from './render-types.ts';

/** A leased item of the render queue. Exactly one call of `finish` or `release` ends the lease. */
export interface RenderTask {
  /** The lease token. */
  token: string;
  request: RenderRequest;
  /** Aborts at the render's deadline, or when its lease is lost. */
  signal: AbortSignal;
  finish(result: RenderResult): void;
  /** Returns the render to the queue. `browser_failure` counts as one of its attempts, and `low_memory` does not. */
  release(reason: ReleaseReason): void;
}

export type ReleaseReason = 'browser_failure' | 'low_memory';

/** The render queue, as the browser pool consumes it. */
export interface RenderSource {
  /**
   * Leases the next render, or returns undefined if there is none or the queue is unavailable. Never rejects.
   * `freeTabCount` is the number of renders that the caller could start now, including this one.
   */
  claimRender(freeTabCount: number): Promise<RenderTask | undefined>;
  /** Calls `listener` whenever a render may have become claimable. */
  subscribe(listener: () => void): Disposable;
}

/** Finishes every render of `source` with `getResult`, without a browser, until the result is disposed. */
export function finishRendersWith(
  source: RenderSource,
  getResult: (request: RenderRequest) => RenderResult,
): Disposable {
  async function finishWaitingRenders(): Promise<void> {
    // With 1 free tab, the store could reserve it for another account.
    for (let task = await source.claimRender(2); task; task = await source.claimRender(2)) {
      task.finish(getResult(task.request));
    }
  }
  void finishWaitingRenders();
  return source.subscribe(() => void finishWaitingRenders());
}
