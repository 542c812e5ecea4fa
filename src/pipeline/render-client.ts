import { createFailure, createTimeoutFailure } from '../core/failure.ts';
import type { Keyring } from '../core/keyring.ts';
import { decompressJson } from '../core/serialization.ts';
import { createLeaseLostFailure } from '../queue/task-failures.ts';
import { TopicWaiter, topics } from '../store/pub-sub.ts';
import type { Store } from '../store/store.ts';
import { prices } from './pricing.ts';
import { encodeRenderMessage, type RenderMessage, type RenderResponse } from './render-message.ts';
import type { Task } from './task.ts';

/** The producer side of the render queue. */
export class RenderClient {
  readonly #store: Store;
  readonly #keyring: Keyring;

  constructor(store: Store, keyring: Keyring) {
    this.#store = store;
    this.#keyring = keyring;
  }

  /** Enqueues the task's render number `renderSequence`, and waits for the response. The task keeps its lease. */
  async requestRender(task: Task<unknown>, renderSequence: number, message: RenderMessage): Promise<RenderResponse> {
    const store = this.#store;
    using waiter = new TopicWaiter(store.pubSub, topics.renderResponse(task.token));
    const payload = encodeRenderMessage(message, this.#keyring);
    const state = await store.tasks.enqueueRender(task.token, {
      renderSequence,
      reservedCredits: task.renderReservation,
      payload,
    });
    if (state === 'lost') return createLeaseLostFailure();
    if (state === 'quota_exceeded') {
      const cause = "The account's render queue quota is full: it is a share of LEAFMILL_RENDER_QUEUE_MB.";
      return createFailure('overloaded', `${cause} Retry shortly.`);
    }
    if (state === 'too_large') {
      return createFailure(
        'unsupported_content',
        `The page needs a browser, but its ${payload.length} compressed bytes exceed the render queue quota (LEAFMILL_RENDER_QUEUE_MB).`,
      );
    }
    if (state === 'insufficient_credits') {
      return createFailure(
        state,
        `This page needs a browser, which costs ${prices.rendered} credits, and the balance is lower.`,
      );
    }

    const { signal } = task.deadline;
    const { waitFor } = message.request.options;
    const activity = waitFor ? `rendering the page and waiting for ${JSON.stringify(waitFor)}` : 'rendering the page';
    return await task.waitWithoutSlot(async () => {
      for (;;) {
        await waiter.waitForNotification(signal);
        const response = await store.renders.getRenderResponse(task.token);
        if (typeof response !== 'string') return decompressJson<RenderResponse>(response);
        if (response === 'lost') return createLeaseLostFailure();
        if (signal.aborted)
          return createTimeoutFailure(response === 'waiting' ? 'waiting for a free browser' : activity);
      }
    });
  }
}
