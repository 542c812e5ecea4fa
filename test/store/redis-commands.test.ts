import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Redis } from 'ioredis';
import { openRedisStore } from '../../src/store/redis/open.ts';
import { startRedis } from '../support/redis.ts';
import { errorOnlyLogger } from '../support/stores.ts';
import { addAccount, addJob, buildPageEntries, claimPage } from './fixture.ts';

test("a page of a job on one host takes at most 35 Redis commands, the scripts' own included", async () => {
  await using stack = new AsyncDisposableStack();
  const { url } = stack.use(await startRedis());
  const redis = stack.adopt(new Redis(url), (client) => client.disconnect());
  const budgets = { blobBytes: 2 ** 20, cacheBytes: 0 };
  const store = await openRedisStore({ url, options: {}, connectTimeoutMs: 10_000 }, budgets, errorOnlyLogger);
  stack.defer(() => store.close());
  const getCommandCount = async () => Number(/total_commands_processed:(\d+)/.exec(await redis.info())[1]);
  const pageCount = 100;
  await addAccount(store, 'a');
  await addJob(store, 'j', 'a', buildPageEntries(pageCount));

  const initialCount = await getCommandCount();
  for (let index = 0; index < pageCount; index++) {
    const { token } = await claimPage(store);
    await store.tasks.acquireHostSlot(token, { host: 'h', requestIndex: 0, limit: 100, delayMs: 0 });
    await store.blobs.putBlob('job-j', token, Buffer.from('body'), 'a');
    await store.tasks.completeTask(token, { credits: 1, row: { kind: 'page', data: token }, expectedHost: 'h' });
  }
  const commandsPerPage = ((await getCommandCount()) - initialCount) / pageCount;
  assert.ok(commandsPerPage <= 35, `${commandsPerPage} commands per page`);
  assert.partialDeepStrictEqual(await store.jobs.getJob('j'), { status: 'completed', completed: pageCount });
});
