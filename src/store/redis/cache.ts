import type { CacheStore } from '../blobs.ts';
import type { RedisConnection } from './connection.ts';

export function createRedisCacheStore(connection: RedisConnection, budgetBytes: number): CacheStore {
  return {
    async putEntry(key, bytes) {
      await connection.runScript('update-cache', { key, budgetBytes }, bytes);
    },

    async getEntry(key, maxAgeMs) {
      return (await connection.runBinaryScript<Buffer | null>('get-cache-entry', { key, maxAgeMs })) ?? undefined;
    },

    async deleteExpiredEntries(maxAgeMs) {
      await connection.runScript('update-cache', { maxAgeMs });
    },
  };
}
