import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Redis } from 'ioredis';
import { openRedisStore } from '../../src/store/redis/open.ts';
import { startRedis } from '../support/redis.ts';
import { errorOnlyLogger } from '../support/stores.ts';
import { claimAllPages, completePage, getLedger } from './fixture.ts';

/**
 * The keys that release 0.1.1 leaves if it is killed while the page `fetching` has the only slot of the host `h`, the page
 * `rendering` is in a browser, the page `blocked` waits for that slot, and the single read `single` waits for an account slot.
 */
const format1Commands = [
  'SET format 1',
  'SET turn 5',
  'ZADD accounts 0 a',
  'HSET account:a createdAt 1 metered 1 concurrency 2 granted 10 held 4 pages 2 singles 1 singlesWaiting 1',
  'HSET job:j id j account a keyId k spec {} status running createdAt 1 keepMs 60000',
  'HSET job:j maxPages 9 maxWaiting 9 concurrency 9 waiting 1 running 2 added 3',
  'ZADD active 1 j',
  'ZADD active:a 1 j',
  'ZADD pages:j 0 h_00000000000003_1_0_blocked_data',
  'HSET task:fetching account a keyId k hold 1 started 1 job j page h_00000000000001_1_0_fetching_data',
  'HSET task:fetching host h hostState visits hop 0 hostDelayMs 0',
  'HSET task:rendering account a keyId k hold 2 started 1 job j page h_00000000000002_1_0_rendering_data round 1',
  'HSET task:single account a keyId k hold 1 started 0',
  'ZADD leases 1 fetching 1 rendering 1 single',
  'SADD tasks:j fetching rendering',
  'HSET host:h inside 1',
  'HSET visits:j h 1',
  'SADD blocked:h j',
  'XADD renders:job 1-0 task rendering',
  'HSET render:rendering state running stream renders:job entry 1-0 token browser message html',
  'HSET rendering browser rendering',
  'ZADD renderLeases 1 browser',
];

test("format 1's running tasks are reaped without a charge, and their pages are read once", async () => {
  await using stack = new AsyncDisposableStack();
  const { url } = stack.use(await startRedis());
  const redis = stack.adopt(new Redis(url), (client) => client.disconnect());
  for (const command of format1Commands) {
    const [name, key, ...args] = command.split(' ');
    // An underscore stands for a space in an encoded page.
    await redis.call(name, `leafmill:${key}`, ...args.map((arg) => arg.replaceAll('_', ' ')));
  }
  // Processes that start together all run the migration.
  const openStore = async () => {
    const budgets = { blobBytes: 2 ** 20, cacheBytes: 0 };
    const store = await openRedisStore({ url, options: {}, connectTimeoutMs: 10_000 }, budgets, errorOnlyLogger);
    return stack.adopt(store, () => store.close());
  };
  const [store] = await Promise.all([openStore(), openStore()]);

  await store.tasks.reapLeases();
  assert.deepEqual(await getLedger(store, 'a'), { available: 10, held: 0, spent: 0, running: 0 });
  assert.partialDeepStrictEqual(await store.getQueueStats(), { tasks: 0, rendersWaiting: 0, rendersRunning: 0 });
  const claims = [];
  for (let index = 0; index < 3; index++) {
    const [page, ...otherPages] = await claimAllPages(store, { hostLimit: 1 });
    assert.deepEqual(otherPages, []);
    claims.push(`${page.key} ${page.stalledCount}`);
    await completePage(store, page);
  }
  assert.deepEqual(claims, ['fetching 1', 'rendering 1', 'blocked 0']);
  assert.partialDeepStrictEqual(await store.jobs.getJob('j'), { status: 'completed', completed: 3, credits: 3 });
  assert.deepEqual(await getLedger(store, 'a'), { available: 7, held: 0, spent: 3, running: 0 });
  assert.deepEqual(await redis.keys('leafmill:render*'), []);
});
