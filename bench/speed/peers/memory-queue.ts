/**
 * Creates a replacement for Crawlee's request queue, which stalls for minutes when requests are added during a run and
 * uses more CPU time. Calls `onDequeue` when a request starts.
 */
export function createMemoryQueue<Request>(pendingRequests: Request[], onDequeue: (request: Request) => void) {
  return {
    isEmpty: async () => pendingRequests.length === 0,
    isFinished: async () => false,
    async fetchNextRequest() {
      const request = pendingRequests.shift();
      if (request) onDequeue(request);
      return request ?? null;
    },
    markRequestHandled: async () => null,
    reclaimRequest: async (request: Request) => void pendingRequests.push(request),
    addRequest: async () => null,
    handledCount: async () => 0,
    getTotalCount: () => pendingRequests.length,
    getPendingCount: () => pendingRequests.length,
  } as never;
}
