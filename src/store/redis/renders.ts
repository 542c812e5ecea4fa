import { type RenderQueue, workerStateTtlMs } from '../tasks.ts';
import type { RedisConnection } from './connection.ts';

type ClaimReply = [taskToken: Buffer, payload: Buffer, stalledCount: number];

export function createRedisRenderQueue(connection: RedisConnection): RenderQueue {
  return {
    async claimRender(token, leaseMs, worker) {
      const reply = await connection.runBinaryScript<ClaimReply | null>('claim-render', {
        token,
        leaseMs,
        workerStateTtlMs,
        workerId: worker?.workerId,
        freeTabCount: worker?.freeTabCount,
      });
      if (!reply) return undefined;
      const [taskToken, payload, stalledCount] = reply;
      return { taskToken: taskToken.toString(), payload, stalledCount };
    },

    async finishRender(token, response) {
      await connection.runScript('finish-render', { token }, response);
    },

    async releaseRender(token, isStalled = true) {
      await connection.runScript('release-render', { token, isStalled });
    },

    async getRenderResponse(taskToken) {
      const [state, response] = await connection.runBinaryScript<[Buffer, Buffer?]>('get-render-response', {
        taskToken,
      });
      return response ?? (state.toString() as 'waiting' | 'running' | 'lost');
    },
  };
}
