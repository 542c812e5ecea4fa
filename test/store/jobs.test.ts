import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { waitUntil } from '../support/leafmill.ts';
import { storeFactories } from '../support/stores.ts';
import {
  addAccount,
  addJob,
  buildJob,
  buildPageEntries,
  buildPageEntry,
  claimAllPages,
  claimPage,
  completePage,
  getLedger,
  minuteMs,
} from './fixture.ts';

const getKeys = (pages) => pages.map(({ key }) => key);

for (const [storeType, openStore] of Object.entries(storeFactories)) {
  describe(`jobs on ${storeType}`, () => {
    test('a job completes with its results in completion order, and its secrets are deleted', async () => {
      await using store = await openStore();
      await addAccount(store, 'a');
      await addJob(store, 'j', 'a', [...buildPageEntries(2), ...buildPageEntries(2)]);
      assert.partialDeepStrictEqual(await store.jobs.listActiveJobs('a'), [
        { id: 'j', waiting: 2, secrets: 'ciphertext' },
      ]);
      const [first, second] = await claimAllPages(store);
      await store.tasks.completeTask(second.token, { credits: 0, row: { kind: 'failure', data: 'not found' } });
      await completePage(store, first);
      const expectedJob = { status: 'completed', completed: 1, failed: 1, credits: 1, rowCount: 2, secrets: '' };
      assert.partialDeepStrictEqual(await store.jobs.getJob('j'), expectedJob);
      assert.partialDeepStrictEqual(await store.jobs.listResultRows('j', 0, 1), [
        { kind: 'failure', data: 'not found' },
      ]);
      assert.partialDeepStrictEqual(await store.jobs.listResultRows('j', 1, 9), [
        { kind: 'page', credits: 1, data: 'h0' },
      ]);
      assert.deepEqual(await store.jobs.listActiveJobs('a'), []);

      assert.equal(await store.jobs.addEntries('j', [buildPageEntry('late')]), 'ended');
      assert.equal(await store.jobs.addEntries('j', [buildPageEntry('late')], { secrets: 'again' }), 'added');
      assert.equal((await claimPage(store)).key, 'late');
    });

    test('a job that is never started has no claimable pages, and expires', async () => {
      await using store = await openStore();
      await addAccount(store, 'a');
      await store.jobs.createJob(buildJob('j', 'a', { retentionMs: 0 }));
      await store.jobs.addEntries('j', buildPageEntries(1));
      assert.equal(await claimPage(store), undefined);
      assert.equal(await store.jobs.getJob('j'), undefined);
      assert.deepEqual(await store.jobs.listExpiredJobIds(), ['j']);
      await store.jobs.deleteJob('j');
      assert.deepEqual(await store.jobs.listExpiredJobIds(), []);
    });

    test('pages are claimed by rank, may move to a lower rank, and a skipped key may still be added', async () => {
      await using store = await openStore();
      await addAccount(store, 'a');
      const skippedEntries = [
        { key: 'deep', skip: 'depth' },
        { key: 'away', skip: 'scope' },
      ];
      await addJob(store, 'j', 'a', [
        buildPageEntry('x', 'h', 5),
        buildPageEntry('y', 'h', 30),
        buildPageEntry('z', 'h', 5),
        ...skippedEntries,
        ...skippedEntries,
      ]);
      await store.jobs.addEntries('j', [
        buildPageEntry('y', 'h', 1),
        buildPageEntry('x', 'h', 9),
        buildPageEntry('deep', 'h', 7),
      ]);
      assert.deepEqual(getKeys(await claimAllPages(store)), ['y', 'x', 'z', 'deep']);
      assert.deepEqual((await store.jobs.getJob('j')).skipped, { scope: 1 });
    });

    test('a job ends at maxPages and counts the remaining pages as skipped', async () => {
      await using store = await openStore();
      await addAccount(store, 'a');
      await addJob(store, 'j', 'a', buildPageEntries(9), { maxPages: 2, maxWaiting: 5 });
      for (const page of await claimAllPages(store)) await completePage(store, page);
      const expectedJob = { status: 'completed', completed: 2, waiting: 0, skipped: { page_limit: 7 } };
      assert.partialDeepStrictEqual(await store.jobs.getJob('j'), expectedJob);
    });

    test('a completion increments its counters once', async () => {
      await using store = await openStore();
      await addAccount(store, 'a');
      await addJob(store, 'j', 'a', buildPageEntries(2));
      assert.deepEqual((await store.jobs.getJob('j')).counters, {});
      const [first, second] = await claimAllPages(store);
      await store.tasks.completeTask(first.token, { credits: 0, counters: ['changed', 'a."b'] });
      await store.tasks.completeTask(first.token, { credits: 0, counters: ['changed'] });
      await store.tasks.completeTask(second.token, { credits: 0, counters: ['changed'] });
      assert.deepEqual((await store.jobs.getJob('j')).counters, { changed: 2, 'a."b': 1 });
    });

    test("listJobs returns the account's running and ended jobs, newest first, by status and cursor", async () => {
      await using store = await openStore();
      await addAccount(store, 'a');
      await addAccount(store, 'b');
      await addJob(store, 'j1', 'a', []);
      await addJob(store, 'j2', 'a', buildPageEntries(1));
      await addJob(store, 'j3-expired', 'a', [], { retentionMs: 0 });
      await addJob(store, 'j4', 'a', []);
      await store.jobs.createJob(buildJob('j5-open', 'a'));
      await addJob(store, 'j6', 'b', []);
      const listJobIds = async (query) => {
        const { jobs, nextCursor } = await store.jobs.listJobs('a', query);
        return { ids: jobs.map(({ id }) => id), nextCursor };
      };
      const { ids, nextCursor: cursor } = await listJobIds({ limit: 2 });
      assert.deepEqual(ids, ['j4', 'j2']);
      await store.jobs.deleteJob('j2');
      assert.deepEqual(await listJobIds({ limit: 2, cursor }), { ids: ['j1'], nextCursor: undefined });
      assert.deepEqual(await listJobIds({ limit: 2, status: 'completed' }), {
        ids: ['j4', 'j1'],
        nextCursor: undefined,
      });
      assert.deepEqual((await listJobIds({ limit: 2, status: 'failed' })).ids, []);
    });

    test('pauseJobMs delays only its job, which still completes when no page is waiting', async () => {
      await using store = await openStore();
      await addAccount(store, 'a');
      await addJob(store, 'paused', 'a', buildPageEntries(2));
      await store.tasks.completeTask((await claimPage(store)).token, { credits: 0, pauseJobMs: minuteMs });
      assert.ok((await store.tasks.claimTask('idle', minuteMs, 9)).idleMs > minuteMs / 2);

      await addJob(store, 'other', 'a', buildPageEntries(2));
      await store.tasks.completeTask((await claimPage(store)).token, { credits: 0, pauseJobMs: 50 });
      const lastPage = await waitUntil(() => claimPage(store));
      await store.tasks.completeTask(lastPage.token, { credits: 0, pauseJobMs: minuteMs });
      assert.equal((await store.jobs.getJob('other')).status, 'completed');
    });

    test('a cancelled job retains its waiting, delayed and running pages until it is deleted', async () => {
      await using store = await openStore();
      await addAccount(store, 'a', { concurrency: 3 });
      await addJob(store, 'j', 'a', [...buildPageEntries(4), { key: 'away', skip: 'scope' }]);
      const [first, second] = await claimAllPages(store);
      await completePage(store, first);
      await store.tasks.requeueTask(second.token, { delayMs: minuteMs, reservedCredits: 1, data: 'retry' });
      assert.deepEqual(await store.jobs.listUnreadPages('j'), []);
      await store.jobs.stopJob('j', 'cancelled');
      assert.deepEqual((await store.jobs.listUnreadPages('j')).toSorted(), ['data of h2', 'data of h3', 'retry']);
      assert.equal(await claimPage(store), undefined);
      await store.jobs.deleteJob('j');
      assert.deepEqual(await store.jobs.listUnreadPages('j'), []);
    });

    test('a dedupe key has one owner', async () => {
      await using store = await openStore();
      await addAccount(store, 'a');
      await addJob(store, 'j', 'a', buildPageEntries(2));
      assert.equal(await store.jobs.claimDedupeKeys('j', 'h0', ['final']), true);
      assert.equal(await store.jobs.claimDedupeKeys('j', 'h0', ['final']), true);
      assert.equal(await store.jobs.claimDedupeKeys('j', 'h1', ['other', 'final']), false);
      await store.jobs.addEntries('j', [buildPageEntry('final'), buildPageEntry('other')]);
      assert.deepEqual(getKeys(await claimAllPages(store)), ['h0', 'h1', 'other']);
    });

    test('claims select the account, job and host with the fewest running tasks, then round-robin', async () => {
      await using store = await openStore();
      await addAccount(store, 'a', { concurrency: 4 });
      await addAccount(store, 'b', { concurrency: 2 });
      await addJob(store, 'big', 'a', [...buildPageEntries(50, 'slow'), ...buildPageEntries(50, 'fast')]);
      await addJob(store, 'small', 'b', buildPageEntries(2, 'own'));
      let runningPages = await claimAllPages(store);
      assert.deepEqual(
        runningPages
          .slice(0, 4)
          .map(({ job }) => job)
          .sort(),
        ['big', 'big', 'small', 'small'],
      );
      for (let iteration = 0; iteration < 10; iteration++) {
        const fastHostPages = runningPages.filter(({ key }) => key.startsWith('fast'));
        assert.equal(fastHostPages.length, 2);
        for (const page of fastHostPages) await completePage(store, page);
        runningPages = await claimAllPages(store);
      }
      await addJob(store, 'later', 'a', buildPageEntries(5, 'slow'));
      await completePage(store, runningPages[0]);
      assert.equal((await claimPage(store)).job, 'later');
    });

    test('a job fails with insufficient_credits only after all reservations are released', async () => {
      await using store = await openStore();
      await addAccount(store, 'a', { credits: 1 });
      await addJob(store, 'j', 'a', buildPageEntries(3));
      const [first] = await claimAllPages(store);
      await store.tasks.completeTask(first.token, { credits: 0, row: { kind: 'failure', data: '' } });
      await completePage(store, await claimPage(store));
      assert.equal(await claimPage(store), undefined);
      const expectedJob = { status: 'failed', reason: 'insufficient_credits', completed: 1, skipped: { stopped: 1 } };
      assert.partialDeepStrictEqual(await store.jobs.getJob('j'), expectedJob);
    });

    test('cancelling a job releases its tasks and retains its results', async () => {
      await using store = await openStore();
      await addAccount(store, 'a');
      await addJob(store, 'j', 'a', buildPageEntries(9));
      const [first, second] = await claimAllPages(store);
      await completePage(store, first);
      assert.equal(await store.jobs.stopJob('j', 'cancelled'), true);
      assert.equal(await store.jobs.stopJob('j', 'failed'), false);
      assert.equal(await completePage(store, second), 'lost');
      assert.partialDeepStrictEqual(await store.jobs.getJob('j'), {
        status: 'cancelled',
        rowCount: 1,
        skipped: { stopped: 8 },
      });
      assert.deepEqual(await getLedger(store, 'a'), { available: 99, held: 0, spent: 1, running: 0 });
    });
  });
}
