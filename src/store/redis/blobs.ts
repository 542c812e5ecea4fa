import type { BlobStore } from '../blobs.ts';
import { allAccounts, isBelowHighWatermark, type QuotaBudgets } from '../quotas.ts';
import { keyPrefix, type RedisConnection } from './connection.ts';
import { readQuota } from './quotas.ts';

export function createRedisBlobStore(connection: RedisConnection, budgets: QuotaBudgets): BlobStore {
  return {
    async putBlob(prefix, name, bytes, account) {
      return (
        (await connection.runScript('put-blob', { prefix, name, account, budgetBytes: budgets.storage }, bytes)) === 1
      );
    },

    async getBlobs(prefix, names) {
      if (names.length === 0) return [];
      const blobs = await connection.execute((redis) => redis.hmgetBuffer(`${keyPrefix}blobs:${prefix}`, ...names));
      return blobs.map((bytes) => bytes ?? undefined);
    },

    async hasFreeSpace(account = allAccounts) {
      return isBelowHighWatermark(await readQuota(connection, budgets, 'storage', account));
    },

    async listPrefixes(startsWith) {
      const prefixes = await connection.execute((redis) => redis.smembers(`${keyPrefix}blobPrefixes`));
      return prefixes.filter((prefix) => prefix.startsWith(startsWith));
    },

    async deletePrefix(prefix) {
      await connection.runScript('delete-blobs', { prefix });
    },
  };
}
