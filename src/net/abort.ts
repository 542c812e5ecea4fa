/**
 * Awaits `operation`, or rejects with `signal.reason` as soon as `signal` aborts. Use it for an operation that is
 * shared or cannot be canceled.
 */
export async function raceWithSignal<T>(operation: Promise<T>, signal: AbortSignal): Promise<T> {
  const { promise: abortPromise, reject } = Promise.withResolvers<never>();
  const onAbort = (): void => reject(signal.reason);
  if (signal.aborted) onAbort();
  signal.addEventListener('abort', onAbort);
  try {
    return await Promise.race([abortPromise, operation]);
  } finally {
    signal.removeEventListener('abort', onAbort);
  }
}
