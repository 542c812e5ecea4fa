import { pollIntervalMs } from '../pub-sub.ts';
import type { QuotaBudgets } from '../quotas.ts';
import type { TaskQueue } from '../tasks.ts';
import type { RedisConnection } from './connection.ts';

type ClaimReply = [
  jobId: string,
  account: string,
  key: string,
  reservedCredits: number,
  data: string,
  stalledCount: number,
  accountSaturatedAt: number,
];

export function createRedisTaskQueue(connection: RedisConnection, budgets: QuotaBudgets): TaskQueue {
  return {
    admitTask: (request) =>
      connection.runScript('admit-task', {
        token: request.token,
        account: request.account,
        keyId: request.keyId,
        reservedCredits: request.reservedCredits,
        leaseMs: request.leaseMs,
      }),

    async claimTask(token, leaseMs, hostLimit) {
      const reply = await connection.runScript<ClaimReply | number>('claim-task', {
        token,
        leaseMs,
        hostLimit,
        pollIntervalMs,
      });
      if (typeof reply === 'number') return { idleMs: reply };
      const [jobId, account, key, reservedCredits, data, stalledCount, accountSaturatedAt] = reply;
      return { job: jobId, account, key, reservedCredits, data, stalledCount, accountSaturatedAt };
    },

    async acquireHostSlot(token, request) {
      const reply = await connection.runScript<'entered' | 'lost' | number>('acquire-host-slot', {
        token,
        host: request.host,
        requestIndex: request.requestIndex,
        limit: request.limit,
        isExclusive: request.isExclusive,
        delayMs: request.delayMs,
      });
      return typeof reply === 'number' ? { retryAfterMs: reply } : reply;
    },

    enqueueRender: (token, options) =>
      connection.runScript(
        'enqueue-render',
        {
          token,
          renderSequence: options.renderSequence,
          reservedCredits: options.reservedCredits,
          budgetBytes: budgets.renders,
        },
        options.payload,
      ),

    renewLeases: (tokens, leaseMs) => connection.runScript('renew-leases', { tokens, leaseMs }),

    async requeueTask(token, options) {
      await connection.runScript('requeue-task', {
        token,
        delayMs: options.delayMs,
        reservedCredits: options.reservedCredits,
        host: options.host,
        data: options.data,
        pauseHostMs: options.pauseHostMs,
        pauseJobMs: options.pauseJobMs,
      });
    },

    completeTask: (token, { baselineUpdate, ...completion }) =>
      connection.runScript(
        'complete-task',
        {
          token,
          credits: completion.credits,
          expectedHost: completion.expectedHost,
          rowKind: completion.row?.kind,
          rowData: completion.row?.data,
          skipReason: completion.skip,
          counters: completion.counters,
          pauseHostMs: completion.pauseHostMs,
          pauseJobMs: completion.pauseJobMs,
          baselineName: baselineUpdate?.name,
          recordKey: baselineUpdate?.record?.key,
          expectedPrefix: baselineUpdate?.expectedPrefix,
          deleteKey: baselineUpdate?.deleteKey,
          budgetBytes: budgets.storage,
        },
        baselineUpdate?.record?.bytes,
      ),

    async reapLeases() {
      let reapedCount: number;
      do {
        reapedCount = await connection.runScript<number>('reap-leases');
      } while (reapedCount > 0);
    },
  };
}
