import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import type {
  ClaimedPage,
  ClaimedRender,
  EnqueueRenderOptions,
  HostSlotUnavailable,
  HostSlotRequest,
} from '../../src/store/tasks.ts';
import { storeFactories } from '../support/stores.ts';
import {
  addAccount,
  addJob,
  buildAdmissionRequest,
  buildPageEntries,
  claimAllPages,
  claimPage,
  completePage,
  getLedger,
  minuteMs,
} from './fixture.ts';

const buildSlotRequest = (overrides: Partial<HostSlotRequest> = {}): HostSlotRequest => ({
  host: 'h',
  requestIndex: 0,
  limit: 2,
  delayMs: 0,
  ...overrides,
});
const buildRenderOptions = (text: string): EnqueueRenderOptions => ({
  renderSequence: 1,
  reservedCredits: 2,
  payload: Buffer.from(text),
});
const decodeText = (bytes) => Buffer.from(bytes).toString();

for (const [storeType, openStore] of Object.entries(storeFactories)) {
  describe(`tasks on ${storeType}`, () => {
    test('a single read reserves its credit and is charged once', async () => {
      await using store = await openStore();
      await addAccount(store, 'a', { credits: 1 });
      assert.equal(await store.tasks.admitTask(buildAdmissionRequest('a', 't')), 'admitted');
      assert.equal(await store.tasks.admitTask(buildAdmissionRequest('a')), 'insufficient_credits');
      assert.equal(await store.tasks.enqueueRender('t', buildRenderOptions('page')), 'insufficient_credits');
      assert.deepEqual(await getLedger(store, 'a'), { available: 0, held: 1, spent: 0, running: 1 });
      assert.equal(await store.tasks.completeTask('t', { credits: 1 }), 'settled');
      assert.equal(await store.tasks.completeTask('t', { credits: 1 }), 'settled');
      assert.equal(await store.tasks.admitTask(buildAdmissionRequest('a', 't')), 'lost');
      assert.deepEqual(await getLedger(store, 'a'), { available: 0, held: 0, spent: 1, running: 0 });
    });

    test('an unmetered account is limited only by concurrency', async () => {
      await using store = await openStore();
      await addAccount(store, 'a', { credits: 0, metered: false, concurrency: 1 });
      assert.equal(await store.tasks.admitTask(buildAdmissionRequest('a')), 'admitted');
      assert.equal(await store.tasks.admitTask(buildAdmissionRequest('a')), 'concurrency_limit');
      await store.accounts.setConcurrency('a', 2);
      assert.equal(await store.tasks.admitTask(buildAdmissionRequest('a')), 'admitted');
    });

    test("a single read has priority over job pages for the account's next slot", async () => {
      await using store = await openStore();
      await addAccount(store, 'a', { concurrency: 2 });
      await addJob(store, 'j', 'a', buildPageEntries(9));
      const [first, second, third] = await claimAllPages(store);
      assert.equal(third, undefined);
      assert.equal(await store.tasks.admitTask(buildAdmissionRequest('a', 't')), 'waiting');
      await completePage(store, first);
      assert.equal(await claimPage(store), undefined);
      assert.equal(await store.tasks.admitTask(buildAdmissionRequest('a', 't')), 'admitted');
      await completePage(store, second);
      assert.equal((await claimAllPages(store)).length, 1);
    });

    test('the host limit applies across accounts, and single reads have priority', async () => {
      await using store = await openStore();
      await addAccount(store, 'a');
      await addJob(store, 'j', 'a', buildPageEntries(9));
      const runningPages = await claimAllPages(store, { hostLimit: 2 });
      assert.equal(runningPages.length, 2);
      await addAccount(store, 'b');
      await store.tasks.admitTask(buildAdmissionRequest('b', 't'));
      assert.deepEqual(await store.tasks.acquireHostSlot('t', buildSlotRequest()), {
        retryAfterMs: 0,
      } satisfies HostSlotUnavailable);
      await completePage(store, runningPages[0]);
      assert.equal(await claimPage(store, { hostLimit: 2 }), undefined);
      assert.equal(await store.tasks.acquireHostSlot('t', buildSlotRequest()), 'entered');
      assert.equal(
        await store.tasks.acquireHostSlot('t', buildSlotRequest({ host: 'other', requestIndex: 1 })),
        'entered',
      );
      await completePage(store, runningPages[1]);
      assert.equal((await claimAllPages(store, { hostLimit: 2 })).length, 1);
    });

    test('a crawl delay set after the claims admits one task, then blocks the host for delayMs', async () => {
      await using store = await openStore();
      await addAccount(store, 'a');
      await addJob(store, 'j', 'a', buildPageEntries(3));
      const [first, second] = await claimAllPages(store, { hostLimit: 2 });
      assert.deepEqual(await store.tasks.acquireHostSlot(first.token, buildSlotRequest({ delayMs: 400 })), {
        retryAfterMs: 0,
      } satisfies HostSlotUnavailable);
      assert.equal(await store.tasks.acquireHostSlot(second.token, buildSlotRequest({ delayMs: 400 })), 'entered');
      await store.tasks.requeueTask(first.token, { delayMs: 0, reservedCredits: 1, data: 'requeued' });
      await completePage(store, second);
      const { idleMs } = await store.tasks.claimTask('idle', minuteMs, 2);
      assert.ok(idleMs > 0 && idleMs <= 400, `idleMs is ${idleMs}`);
      await sleep(idleMs + 5);
      assert.deepEqual(
        (await claimAllPages(store)).map(({ data }) => data),
        ['requeued'],
      );
    });

    test('pauseHostMs blocks both claims and single reads', async () => {
      await using store = await openStore();
      await addAccount(store, 'a');
      await addJob(store, 'j', 'a', buildPageEntries(3));
      await store.tasks.completeTask((await claimPage(store)).token, { credits: 0, pauseHostMs: minuteMs });
      assert.equal(await claimPage(store), undefined);
      await store.tasks.admitTask(buildAdmissionRequest('a', 't'));
      const result = (await store.tasks.acquireHostSlot('t', buildSlotRequest())) as HostSlotUnavailable;
      assert.ok(result.retryAfterMs > minuteMs / 2);
    });

    test('an expired lease is not charged, its page is requeued, and its token is invalid', async () => {
      await using store = await openStore();
      await addAccount(store, 'a');
      await addJob(store, 'j', 'a', buildPageEntries(2));
      const [expiredPage, renewedPage] = await claimAllPages(store, { leaseMs: 0 });
      assert.deepEqual(await store.tasks.renewLeases([renewedPage.token, 'unknown'], minuteMs), ['unknown']);
      await store.tasks.reapLeases();
      assert.equal(await completePage(store, expiredPage), 'lost');
      assert.partialDeepStrictEqual(await claimPage(store), {
        key: expiredPage.key,
        stalledCount: 1,
      } satisfies Partial<ClaimedPage>);
      assert.deepEqual(await getLedger(store, 'a'), { available: 98, held: 2, spent: 0, running: 2 });
    });

    test('renders of single reads have priority, are requeued on lease expiry, and end with their task', async () => {
      await using store = await openStore();
      await addAccount(store, 'a');
      await addJob(store, 'j', 'a', buildPageEntries(1));
      const page = await claimPage(store);
      await store.tasks.enqueueRender(page.token, buildRenderOptions('job page'));
      await store.tasks.admitTask(buildAdmissionRequest('a', 't'));
      await store.tasks.enqueueRender('t', buildRenderOptions('single'));
      assert.equal(await store.tasks.enqueueRender('t', buildRenderOptions('single')), 'queued');
      assert.partialDeepStrictEqual(await store.getQueueStats(), { tasks: 2, rendersWaiting: 2, rendersRunning: 0 });
      assert.equal((await getLedger(store, 'a')).held, 4);

      assert.equal(decodeText((await store.renders.claimRender('expired', 0)).payload), 'single');
      assert.equal(await store.renders.getRenderResponse('t'), 'running');
      await store.tasks.reapLeases();
      await store.renders.finishRender('expired', Buffer.from('too late'));
      assert.equal(await store.renders.getRenderResponse('t'), 'waiting');
      assert.partialDeepStrictEqual(await store.renders.claimRender('active', minuteMs), {
        taskToken: 't',
        stalledCount: 1,
      } satisfies Partial<ClaimedRender>);
      assert.equal((await store.renders.claimRender('active', minuteMs)).taskToken, 't');
      await sleep(5);
      assert.ok((await store.getQueueStats()).oldestRenderWaitMs > 0);
      await store.renders.finishRender('active', Buffer.from('done'));
      assert.equal(decodeText(await store.renders.getRenderResponse('t')), 'done');

      await completePage(store, page, 0);
      assert.equal(await store.renders.claimRender('idle', minuteMs), undefined);
      assert.equal(await store.renders.getRenderResponse(page.token), 'lost');
    });

    test('a released render is requeued once, with its stalled count incremented', async () => {
      await using store = await openStore();
      await addAccount(store, 'a');
      await store.tasks.admitTask(buildAdmissionRequest('a', 't'));
      await store.tasks.enqueueRender('t', buildRenderOptions('page'));
      await store.renders.claimRender('first', minuteMs);
      await store.renders.releaseRender('first');
      assert.equal(await store.renders.getRenderResponse('t'), 'waiting');
      assert.partialDeepStrictEqual(await store.renders.claimRender('second', minuteMs), { stalledCount: 1 });
      await store.renders.releaseRender('first');
      assert.equal(await store.renders.getRenderResponse('t'), 'running');
      await store.renders.releaseRender('second', false);
      assert.partialDeepStrictEqual(await store.renders.claimRender('third', minuteMs), { stalledCount: 1 });
    });

    test("completing a task publishes to the job's topic", async () => {
      await using store = await openStore();
      await addAccount(store, 'a');
      await addJob(store, 'j', 'a', buildPageEntries(1));
      let notificationCount = 0;
      using _ = store.pubSub.subscribe('job:j', () => notificationCount++);
      await sleep(200);
      const initialCount = notificationCount;
      await completePage(store, await claimPage(store));
      while (notificationCount === initialCount) await sleep(5);
      assert.equal((await store.jobs.getJob('j')).status, 'completed');
    });
  });
}
