import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { describe, test } from 'node:test';
import { storeFactories } from '../support/stores.ts';
import {
  addAccount,
  addJob,
  buildAdmissionRequest,
  buildPageEntries,
  claimAllPages,
  claimPage,
  completePage,
  getUsedBytes,
  minuteMs,
} from './fixture.ts';

const slotRequest = { host: 'h', requestIndex: 0, limit: 8, delayMs: 0 };

async function requestHostSlot(store, account, token = randomUUID()) {
  await store.tasks.admitTask(buildAdmissionRequest(account, token));
  return store.tasks.acquireHostSlot(token, slotRequest);
}

async function enqueueRender(store, account, token, byteCount = 1) {
  await store.tasks.admitTask(buildAdmissionRequest(account, token));
  return store.tasks.enqueueRender(token, { renderSequence: 1, reservedCredits: 2, payload: Buffer.alloc(byteCount) });
}

for (const [storeType, openEmptyStore] of Object.entries(storeFactories)) {
  async function openStore(budgets = {}) {
    const store = await openEmptyStore({ blobBytes: 1600, cacheBytes: 0, ...budgets });
    for (const name of ['a', 'b', 'c']) await addAccount(store, name, { credits: 1000, concurrency: 20 });
    return store;
  }

  describe(`fairness on ${storeType}`, () => {
    test("a host's last slot is kept for an account without one, and slots converge to equal shares", async () => {
      await using store = await openStore();
      await addJob(store, 'first', 'a', buildPageEntries(50));
      const runningPages = await claimAllPages(store, { hostLimit: 8 });
      assert.equal(runningPages.length, 7);
      await addJob(store, 'second', 'b', buildPageEntries(50));
      for (let iteration = 0; iteration < 10; iteration++) {
        runningPages.push(...(await claimAllPages(store, { hostLimit: 8 })));
        await completePage(store, runningPages.shift());
      }
      runningPages.push(...(await claimAllPages(store, { hostLimit: 8 })));
      const slotCounts = Object.values(Object.groupBy(runningPages, ({ account }) => account)).map(
        (pages) => pages.length,
      );
      assert.deepEqual(
        slotCounts.toSorted((left, right) => left - right),
        [3, 4],
      );
      assert.equal(await requestHostSlot(store, 'c'), 'entered');
    });

    test("an account's waiting reads do not block the job of an account with fewer slots", async () => {
      await using store = await openStore();
      const states = [];
      for (let index = 0; index < 10; index++) states.push(await requestHostSlot(store, 'a'));
      assert.equal(states.filter((state) => state === 'entered').length, 7);
      await addJob(store, 'j', 'b', buildPageEntries(5));
      assert.equal((await claimAllPages(store, { hostLimit: 8 })).length, 1);
    });

    test('a pause and the reads that wait for its end do not affect another account', async () => {
      await using store = await openStore();
      await addJob(store, 'paused', 'a', buildPageEntries(5));
      await store.tasks.completeTask((await claimPage(store)).token, { credits: 0, pauseHostMs: minuteMs });
      for (let index = 0; index < 8; index++) assert.ok((await requestHostSlot(store, 'a')).retryAfterMs > 0);
      await addJob(store, 'other', 'b', buildPageEntries(2));
      assert.deepEqual(
        (await claimAllPages(store, { hostLimit: 8 })).map(({ account }) => account),
        ['b', 'b'],
      );
      assert.equal(await requestHostSlot(store, 'c'), 'entered');
    });

    test('the last tab of all workers is kept for an account without one', async () => {
      await using store = await openStore();
      const claimRender = async (workerId, freeTabCount) =>
        (await store.renders.claimRender(randomUUID(), minuteMs, { workerId, freeTabCount }))?.taskToken;
      for (const token of ['a1', 'a2', 'a3', 'a4']) await enqueueRender(store, 'a', token);
      assert.deepEqual([await claimRender('x', 2), await claimRender('x', 1)], ['a1', undefined]);
      assert.deepEqual([await claimRender('y', 1), await claimRender('x', 1)], ['a2', undefined]);
      await enqueueRender(store, 'b', 'b1');
      assert.equal(await claimRender('x', 1), 'b1');
    });

    test('renders are claimed by fewest running renders, then round-robin', async () => {
      await using store = await openStore();
      for (const token of ['a1', 'a2', 'a3', 'b1', 'b2']) await enqueueRender(store, token[0], token);
      const claimedTokens = [];
      for (const token of ['r1', 'r2', 'r3', 'r4']) {
        claimedTokens.push((await store.renders.claimRender(token, minuteMs)).taskToken);
        if (token !== 'r2') await store.renders.finishRender(token, Buffer.of(1));
      }
      assert.deepEqual(claimedTokens, ['a1', 'b1', 'a2', 'a3']);
    });

    test('render messages count towards a quota until their render ends', async () => {
      await using store = await openStore({ renderBytes: 160 });
      assert.equal(await enqueueRender(store, 'a', 'oversized', 151), 'too_large');
      assert.equal(await enqueueRender(store, 'a', 'first', 150), 'queued');
      assert.equal(await enqueueRender(store, 'a', 'second', 1), 'quota_exceeded');
      assert.equal(await enqueueRender(store, 'b', 'other', 9), 'queued');
      await store.renders.claimRender('render', minuteMs);
      await store.renders.finishRender('render', Buffer.of(1));
      await store.tasks.completeTask('other', { credits: 0 });
      assert.deepEqual([await getUsedBytes(store, 'a', 'renders'), await getUsedBytes(store, 'b', 'renders')], [0, 0]);
    });

    test('an account at its storage limit leaves headroom, and a shared prefix is released per account', async () => {
      await using store = await openStore();
      assert.equal(await store.blobs.putBlob('shared', 'first', Buffer.alloc(1500), 'a'), true);
      assert.equal(await store.blobs.putBlob('shared', 'second', Buffer.alloc(1), 'a'), false);
      assert.deepEqual([await store.blobs.hasFreeSpace('a'), await store.blobs.hasFreeSpace('b')], [false, true]);
      assert.equal(await store.blobs.putBlob('shared', 'third', Buffer.alloc(90), 'b'), true);
      assert.deepEqual((await store.accounts.getAccount('b')).quotas.storage, { usedBytes: 90, limitBytes: 93 });
      await store.blobs.deletePrefix('shared');
      for (const { quotas } of await store.accounts.listAccounts()) {
        assert.deepEqual(quotas.storage, { usedBytes: 0, limitBytes: 1500 });
      }
    });

    test('a job that exceeds the queue quota fails, and its unread pages count until it is deleted', async () => {
      await using store = await openStore({ queueBytes: 16_000 });
      await addJob(store, 'large', 'a', buildPageEntries(48));
      assert.equal(await store.jobs.addEntries('large', buildPageEntries(1, 'x')), 'ended');
      assert.partialDeepStrictEqual(await store.jobs.getJob('large'), { status: 'failed', reason: 'queue_full' });
      assert.equal(await getUsedBytes(store, 'a', 'queue'), 48 * 310 + 38);

      await addJob(store, 'small', 'b', buildPageEntries(2));
      assert.equal(await getUsedBytes(store, 'b', 'queue'), 620);
      for (const page of await claimAllPages(store)) await completePage(store, page);
      await store.jobs.deleteJob('large');
      assert.deepEqual([await getUsedBytes(store, 'a', 'queue'), await getUsedBytes(store, 'b', 'queue')], [0, 0]);
    });

    test('a job or a host that ran alone yields to a later one until their running counts are equal', async () => {
      await using store = await openStore();
      const claimPages = async (count) => {
        const labels = [];
        while (labels.length < count) labels.push(await claimPage(store).then(({ job, key }) => `${job} ${key[0]}`));
        return labels;
      };
      await addJob(store, 'first', 'a', buildPageEntries(20, 'x'));
      await claimPages(3);
      await store.jobs.addEntries('first', buildPageEntries(20, 'y'));
      assert.deepEqual(await claimPages(4), ['first y', 'first y', 'first y', 'first x']);
      await addJob(store, 'second', 'a', buildPageEntries(20, 'z'));
      assert.deepEqual(await claimPages(8), [...Array(7).fill('second z'), 'first y']);
    });
  });
}
