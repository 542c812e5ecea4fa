import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { Redis, type RedisOptions } from 'ioredis';
import type { Logger } from '../../core/log.ts';
import { getQuotaBudgets, type QuotaBudgets, type StorageBudgets } from '../quotas.ts';
import type { QueueStats, Store } from '../store.ts';
import { createRedisAccountStore } from './accounts.ts';
import { createRedisBaselineStore } from './baselines.ts';
import { createRedisBlobStore } from './blobs.ts';
import { createRedisCacheStore } from './cache.ts';
import { RedisConnection } from './connection.ts';
import { createRedisCounterStore } from './counters.ts';
import { createRedisJobStore } from './jobs.ts';
import { runMigrations } from './migrations.ts';
import { assertPermissions, convertPermissionError } from './permissions.ts';
import { createRedisPubSub } from './pub-sub.ts';
import { createRedisRenderQueue } from './renders.ts';
import { createRedisTaskQueue } from './tasks.ts';
import { createRedisWebhookQueue } from './webhooks.ts';

export interface RedisSettings {
  url: string;
  /** Options for ioredis, such as TLS and Sentinel. */
  options: RedisOptions;
  /** The timeout for the first connection. */
  connectTimeoutMs: number;
}

/** While Redis is unreachable, commands fail immediately and the client reconnects in the background. */
const failFastOptions = {
  enableOfflineQueue: false,
  maxRetriesPerRequest: 0,
  // An upper bound. `RedisConnection` detects a silent server sooner.
  commandTimeout: 15_000,
  keepAlive: 10_000,
  autoResubscribe: false,
  retryStrategy: (attempt: number): number => Math.min(attempt * 50, 500),
  reconnectOnError: (error: Error): boolean => error.message.startsWith('READONLY'),
};

/** These fractions of `maxmemory` cap the budgets, so that the remainder is available to the ledger. */
const maxMemoryRatios = { storage: 0.5, queue: 0.2, renders: 0.05, cache: 0.1 };

function limitQuotaBudgets(budgets: QuotaBudgets, maxMemoryBytes: number): QuotaBudgets {
  const limitBudget = (name: keyof QuotaBudgets): number =>
    Math.min(budgets[name], Math.floor(maxMemoryBytes * maxMemoryRatios[name]));
  return { storage: limitBudget('storage'), queue: limitBudget('queue'), renders: limitBudget('renders') };
}

export async function openRedisStore(settings: RedisSettings, budgets: StorageBudgets, log: Logger): Promise<Store> {
  const redis = new Redis(settings.url, { ...failFastOptions, ...(settings.options as object) });
  // The main client logs connection errors, so the subscriber ignores them.
  const subscriber = redis.duplicate().on('error', () => {});
  const connection = new RedisConnection(redis, settings.options.commandTimeout);

  async function closeClients(): Promise<void> {
    redis.disconnect();
    subscriber.disconnect();
  }

  try {
    await waitForConnection(redis, settings.connectTimeoutMs, log);
    const maxMemoryBytes = await validateServer(redis);
    await assertPermissions(connection);
    await runMigrations(connection);
    const quotaBudgets = limitQuotaBudgets(getQuotaBudgets(budgets), maxMemoryBytes);
    return {
      accounts: createRedisAccountStore(connection, quotaBudgets),
      tasks: createRedisTaskQueue(connection, quotaBudgets),
      renders: createRedisRenderQueue(connection),
      jobs: createRedisJobStore(connection, quotaBudgets.queue),
      webhooks: createRedisWebhookQueue(connection),
      counters: createRedisCounterStore(connection),
      blobs: createRedisBlobStore(connection, quotaBudgets),
      baselines: createRedisBaselineStore(connection, quotaBudgets.storage),
      cache: createRedisCacheStore(connection, Math.min(budgets.cacheBytes, maxMemoryBytes * maxMemoryRatios.cache)),
      pubSub: createRedisPubSub(subscriber),
      getSecret: () => connection.setIfAbsent('secret', randomBytes(32).toString('base64url')),
      ping: async () => void (await connection.execute(() => redis.ping())),
      getQueueStats: async () => JSON.parse(await connection.runScript<string>('get-queue-stats')) as QueueStats,
      close: closeClients,
    };
  } catch (error) {
    await closeClients();
    throw error;
  }
}

/** Waits up to `timeoutMs` for the first connection. Also installs listeners that log each outage once. */
async function waitForConnection(redis: Redis, timeoutMs: number, log: Logger): Promise<void> {
  let lastErrorMessage: string | undefined;
  redis.on('error', (error: Error & { code?: string }) => {
    const cause = error.message || error.code;
    if (cause !== lastErrorMessage) log.warn({ cause }, 'Redis is unavailable');
    lastErrorMessage = cause;
  });
  redis.on('ready', () => {
    if (lastErrorMessage) log.info({}, 'Redis is available');
    lastErrorMessage = undefined;
  });
  const signal = AbortSignal.timeout(timeoutMs);
  while (redis.status !== 'ready') {
    if (signal.aborted) {
      throw new Error(
        `Could not connect to the Redis at REDIS_URL within ${timeoutMs} ms: ${lastErrorMessage ?? 'no response'}.`,
      );
    }
    await once(redis, 'ready', { signal }).catch(() => {});
  }
}

/** Throws if the server cannot run the scripts or could evict keys. Returns its `maxmemory` in bytes, or Infinity. */
async function validateServer(redis: Redis): Promise<number> {
  const info = await redis.info().catch(convertPermissionError('INFO'));
  const getInfoField = (name: string): string | undefined => new RegExp(`^${name}:(.*)`, 'm').exec(info)?.[1];
  const version = getInfoField('redis_version') ?? '';
  if (parseInt(version) < 7)
    throw new Error(`Leafmill requires Redis 7.0 or later, but REDIS_URL has version ${version}.`);
  if (getInfoField('cluster_enabled') === '1') {
    throw new Error(
      'Leafmill requires a single Redis primary, but REDIS_URL is a Redis Cluster node (cluster_enabled=1).',
    );
  }
  const evictionPolicy = getInfoField('maxmemory_policy');
  if (evictionPolicy !== 'noeviction') {
    throw new Error(`Redis could evict the ledger: its maxmemory-policy is ${evictionPolicy}. Set it to noeviction.`);
  }
  return Number(getInfoField('maxmemory')) || Infinity;
}
