import { openRedisStore } from '../../src/store/redis/open.ts';
import { openSqliteStore } from '../../src/store/sqlite/open.ts';
import { startRedis } from './redis.ts';

export const errorOnlyLogger = {
  info() {},
  warn() {},
  error: (fields, message) => console.error(message, fields),
};

const defaultBudgets = { blobBytes: 2 ** 28, cacheBytes: 2 ** 24 };

/** Factories by store type. Each opens an empty store, for use with `await using`. */
export const storeFactories = {
  async sqlite(budgets = defaultBudgets) {
    const store = openSqliteStore(undefined, budgets);
    return { ...store, [Symbol.asyncDispose]: store.close };
  },
  async redis(budgets = defaultBudgets) {
    const redis = await startRedis();
    const store = await openRedisStore(
      { url: redis.url, options: {}, connectTimeoutMs: 5000 },
      budgets,
      errorOnlyLogger,
    );
    return { ...store, [Symbol.asyncDispose]: () => store.close().then(redis.close) };
  },
};
