import type { Account, AccountStore, ApiKey, UsageRecord } from '../accounts.ts';
import type { QuotaBudgets } from '../quotas.ts';
import { keyPrefix, type RedisConnection } from './connection.ts';
import { readQuota } from './quotas.ts';

export function createRedisAccountStore(connection: RedisConnection, budgets: QuotaBudgets): AccountStore {
  function readHash(key: string): Promise<Record<string, string>> {
    return connection.execute((redis) => redis.hgetall(keyPrefix + key));
  }

  async function readAccount(name: string): Promise<Account | undefined> {
    const [fields, storage, queue, renders] = await Promise.all([
      readHash(`account:${name}`),
      readQuota(connection, budgets, 'storage', name),
      readQuota(connection, budgets, 'queue', name),
      readQuota(connection, budgets, 'renders', name),
    ]);
    if (!fields.createdAt) return undefined;
    const getNumber = (field: string): number => Number(fields[field] ?? 0);
    const granted = getNumber('granted');
    const spent = getNumber('spent');
    const held = getNumber('held');
    return {
      name,
      metered: fields.metered === '1',
      concurrency: getNumber('concurrency'),
      granted,
      spent,
      held,
      available: granted - spent - held,
      running: getNumber('singles') - getNumber('singlesWaiting') + getNumber('pages'),
      quotas: { storage, queue, renders },
      chargedAt: getNumber('chargedAt') || undefined,
      createdAt: getNumber('createdAt'),
    };
  }

  async function readKey(keyHash: string): Promise<ApiKey | undefined> {
    const { id, account = '', label = '', createdAt, revoked } = await readHash(`key:${keyHash}`);
    return id ? { id, account, label, createdAt: Number(createdAt), revoked: revoked === '1' } : undefined;
  }

  return {
    async createAccount({ name, metered, concurrency }) {
      return (await connection.runScript('create-account', { name, metered, concurrency })) === 1;
    },

    getAccount: readAccount,

    async listAccounts() {
      const names = await connection.execute((redis) => redis.zrange(`${keyPrefix}accounts`, '0', '-1'));
      return (await Promise.all(names.map(readAccount))).filter((account) => account !== undefined);
    },

    async setConcurrency(name, concurrency) {
      await connection.runScript('set-concurrency', { name, concurrency });
    },

    grantCredits: (name, grantId, credits) => connection.runScript('grant-credits', { name, grantId, credits }),

    async addKey({ hash, id, account, label }) {
      await connection.runScript('add-key', { hash, id, account, label });
    },

    async listKeys(name) {
      const keyHashes = await connection.execute((redis) => redis.lrange(`${keyPrefix}keys:${name}`, 0, -1));
      return (await Promise.all(keyHashes.map(readKey))).filter((key) => key !== undefined);
    },

    revokeKey: async (name, keyId) => (await connection.runScript('revoke-key', { name, keyId })) === 1,

    async authenticateKey(keyHash) {
      const key = await readKey(keyHash);
      return key && !key.revoked ? { account: key.account, keyId: key.id } : undefined;
    },

    async setEncryptedValue(name, purpose, ciphertext) {
      const key = `${keyPrefix}sealed:${name}`;
      if (ciphertext) await connection.execute((redis) => redis.hset(key, purpose, ciphertext));
      else await connection.execute((redis) => redis.hdel(key, purpose));
    },

    getEncryptedValue: async (name, purpose) => (await readHash(`sealed:${name}`))[purpose],

    async listUsage(name) {
      const json = await connection.runScript<string>('list-usage', { name });
      const totalsByField = JSON.parse(json) as Record<string, Pick<UsageRecord, 'credits' | 'pages'>>;
      return Object.keys(totalsByField)
        .toSorted()
        .map((field): UsageRecord => {
          const [day, keyId = ''] = field.split(' ');
          return { day: Number(day), keyId, ...totalsByField[field]! };
        });
    },
  };
}
