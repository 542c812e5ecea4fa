import { setImmediate as yieldToEventLoop } from 'node:timers/promises';

const maxBlockingMs = 5;

/** A CPU-bound computation that returns `Result`, and yields wherever it can be suspended. */
export type Steps<Result> = Generator<void, Result>;

/** Runs `steps`, and yields to the event loop every 5 ms. Rejects once `signal` has aborted. */
export async function runWithYields<Result>(steps: Steps<Result>, signal?: AbortSignal): Promise<Result> {
  let yieldAt = performance.now() + maxBlockingMs;
  for (;;) {
    const step = steps.next();
    if (step.done) return step.value;
    if (performance.now() < yieldAt) continue;
    await yieldToEventLoop(undefined, { signal });
    yieldAt = performance.now() + maxBlockingMs;
  }
}

export function runSynchronously<Result>(steps: Steps<Result>): Result {
  for (;;) {
    const step = steps.next();
    if (step.done) return step.value;
  }
}

/** Maps `items` with one step per item. */
export function* mapInSteps<Item, Result>(
  items: Iterable<Item>,
  mapItem: (item: Item, index: number) => Result,
): Steps<Result[]> {
  const results: Result[] = [];
  for (const item of items) yield void results.push(mapItem(item, results.length));
  return results;
}
