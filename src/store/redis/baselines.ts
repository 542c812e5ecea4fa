import { baselineDeleteBatchSize, type BaselineStore, type BaselineSummary, buildBaselineScan } from '../baselines.ts';
import { keyPrefix, type RedisConnection } from './connection.ts';

export function createRedisBaselineStore(connection: RedisConnection, budgetBytes: number): BaselineStore {
  return {
    async getRecord(account, name, key) {
      return (
        (await connection.runBinaryScript<Buffer | null>('get-baseline-record', { account, name, key })) ?? undefined
      );
    },

    async putRecord(account, name, key, bytes) {
      return (await connection.runScript('put-baseline-record', { account, name, key, budgetBytes }, bytes)) === 1;
    },

    async deleteRecord(account, name, key) {
      await connection.runScript('delete-baseline-records', { account, name, key });
    },

    async scanRecords(account, name, { cursor = '', limit }) {
      const args = { account, name, cursor, limit: limit + 1 };
      const reply = await connection.runBinaryScript<[Buffer, Buffer][]>('scan-baseline-records', args);
      return buildBaselineScan(
        reply.map(([key, bytes]) => ({ key: key.toString(), bytes })),
        limit,
      );
    },

    async listBaselines(account) {
      const jsonByName = await connection.execute((redis) => redis.hgetall(`${keyPrefix}baselines:${account}`));
      return Object.entries(jsonByName)
        .map(([name, json]) => ({ name, ...(JSON.parse(json) as Omit<BaselineSummary, 'name'>) }))
        .toSorted((left, right) => (left.name < right.name ? -1 : 1));
    },

    async deleteBaseline(account, name) {
      const args = { account, name, limit: baselineDeleteBatchSize };
      let hasDeleted = false;
      while ((await connection.runScript<number>('delete-baseline-records', args)) > 0) hasDeleted = true;
      return hasDeleted;
    },
  };
}
