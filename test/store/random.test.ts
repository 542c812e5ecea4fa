import assert from 'node:assert/strict';
import { test } from 'node:test';
import type { Store } from '../../src/store/store.ts';
import type { EnqueueRenderOptions, HostSlotRequest } from '../../src/store/tasks.ts';
import { storeFactories } from '../support/stores.ts';
import {
  addAccount,
  addJob,
  buildAdmissionRequest,
  buildPageEntries,
  buildPageEntry,
  claimAllPages,
  claimPage,
  completePage,
  minuteMs,
} from './fixture.ts';

const accounts = ['a', 'b'];
const hosts = ['x', 'y', 'z'];
const hostLimit = 2;

/** Makes 600 random transitions, repeats each call to check idempotency, and compares the store with an in-memory model. */
async function runRandomTransitions(store: Store, seed: number) {
  const getRandomInt = (limit) => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed % limit;
  };
  const pickRandom = (items) => items[getRandomInt(items.length)];
  const activeTasks = new Map();
  const endedTokens = ['never-used'];
  const jobs = new Map();
  const spentByAccount = { a: 0, b: 0 };
  let nextId = 0;
  const endTask = (token) => {
    const wasActive = activeTasks.delete(token);
    if (wasActive) endedTokens.push(token);
    return wasActive;
  };
  const pickToken = () => (getRandomInt(8) > 0 && pickRandom([...activeTasks.keys()])) || pickRandom(endedTokens);
  const callTwice = async (call) => {
    const result = await call();
    assert.deepEqual(await call(), result);
    return result;
  };

  const transitions = {
    async admitTask() {
      const [token, account] = [`t${nextId++}`, pickRandom(accounts)];
      const result = await callTwice(() => store.tasks.admitTask(buildAdmissionRequest(account, token)));
      if (result === 'admitted' || result === 'waiting')
        activeTasks.set(token, { account, reservedCredits: 1, requestIndex: 0, renderSequence: 0 });
    },
    async createJob() {
      const [id, account, size] = [`j${nextId++}`, pickRandom(accounts), 1 + getRandomInt(8)];
      const entries = Array.from({ length: size }, (_, index) =>
        buildPageEntry(`p${index}`, pickRandom(hosts), getRandomInt(3)),
      );
      await callTwice(() => addJob(store, id, account, entries));
      jobs.set(id, { account, size });
    },
    async claimTask() {
      const token = `t${nextId++}`;
      const page = await store.tasks.claimTask(token, minuteMs, hostLimit);
      if (!page.job) return;
      assert.equal((await store.tasks.claimTask(token, minuteMs, hostLimit)).key, page.key);
      activeTasks.set(token, {
        account: jobs.get(page.job).account,
        job: page.job,
        reservedCredits: 1,
        requestIndex: 0,
        renderSequence: 0,
      });
    },
    async acquireHostSlot(token = pickToken(), task = activeTasks.get(token)) {
      const request: HostSlotRequest = {
        host: pickRandom(hosts),
        requestIndex: task ? task.requestIndex++ : 0,
        limit: hostLimit,
        delayMs: 0,
      };
      const result = await callTwice(() => store.tasks.acquireHostSlot(token, request));
      assert.equal(result === 'lost', !task);
      if (task) task.host = result === 'entered' ? request.host : undefined;
    },
    async enqueueRender(token = pickToken(), task = activeTasks.get(token)) {
      const options: EnqueueRenderOptions = {
        renderSequence: task ? ++task.renderSequence : 1,
        reservedCredits: 2,
        payload: Buffer.from(token),
      };
      const result = await callTwice(() => store.tasks.enqueueRender(token, options));
      assert.equal(result === 'lost', !task);
      if (result === 'queued') Object.assign(task, { reservedCredits: 2, host: undefined });
    },
    async claimRender(token = `r${nextId++}`) {
      const render = await store.renders.claimRender(token, getRandomInt(2) * minuteMs);
      if (render) assert.ok(activeTasks.has(render.taskToken));
      if (getRandomInt(2)) await callTwice(() => store.renders.finishRender(token, Buffer.from('reply')));
    },
    async completeTask(token = pickToken(), task = activeTasks.get(token)) {
      const credits = getRandomInt((task?.reservedCredits ?? 1) + 1);
      await callTwice(() =>
        store.tasks.completeTask(token, { credits, row: { kind: credits ? 'page' : 'failure', data: '' } }),
      );
      if (endTask(token)) spentByAccount[task.account] += credits;
    },
    async requeueTask(token = pickToken()) {
      await callTwice(() => store.tasks.requeueTask(token, { delayMs: 0, reservedCredits: 1, data: 'again' }));
      if (activeTasks.get(token)?.job) endTask(token);
    },
    async expireLease(token = pickToken()) {
      await store.tasks.renewLeases([token], -1);
      await callTwice(() => store.tasks.reapLeases());
      endTask(token);
    },
    async cancelJob(id = pickRandom([...jobs.keys()].slice(-3))) {
      if (!id || getRandomInt(3)) return;
      await store.jobs.stopJob(id, 'cancelled');
      for (const [token, task] of activeTasks) if (task.job === id) endTask(token);
    },
    async grantCredits(id = `g${nextId++}`, account = pickRandom(accounts)) {
      assert.equal(await store.accounts.grantCredits(account, id, 2), 'granted');
      assert.equal(await store.accounts.grantCredits(account, id, 2), 'repeated');
    },
  };

  async function assertInvariants() {
    const tasks = [...activeTasks.values()];
    for (const name of accounts) {
      const account = await store.accounts.getAccount(name);
      const reservedCredits = tasks.reduce((sum, task) => sum + (task.account === name ? task.reservedCredits : 0), 0);
      assert.deepEqual([account.held, account.spent], [reservedCredits, spentByAccount[name]]);
      assert.equal(account.granted, account.available + account.held + account.spent);
      assert.ok(account.available >= 0 && account.running <= account.concurrency);
    }
    for (const host of hosts) assert.ok(tasks.filter((task) => task.host === host).length <= hostLimit);
    assert.equal((await store.getQueueStats()).tasks, activeTasks.size);
    for (const id of [...jobs.keys()].slice(-3)) await assertJobInvariants(id);
  }

  async function assertJobInvariants(id) {
    const [job, rows] = [await store.jobs.getJob(id), await store.jobs.listResultRows(id, 0, 99)];
    assert.equal(
      job.credits,
      rows.reduce((sum, row) => sum + row.credits, 0),
    );
    assert.equal(rows.length + job.waiting + job.running + (job.skipped.stopped ?? 0), jobs.get(id).size);
    return job;
  }

  for (const name of accounts) await addAccount(store, name, { credits: 8, concurrency: 4 });
  const choices = [
    ...Object.keys(transitions),
    'claimTask',
    'claimTask',
    'claimTask',
    'completeTask',
    'completeTask',
    'completeTask',
  ];
  for (let step = 0; step < 600; step++) {
    await transitions[pickRandom(choices)]();
    await assertInvariants();
  }

  // From any state, every job must run to completion, after which every slot must be free.
  for (const token of Array.from(activeTasks.keys())) await transitions.expireLease(token);
  for (const name of accounts) await store.accounts.grantCredits(name, 'top-up', 10_000);
  for (;;) {
    const page = await claimPage(store, { hostLimit });
    if (!page) break;
    await completePage(store, page);
  }
  for (const id of jobs.keys()) assert.notEqual((await assertJobInvariants(id)).status, 'running');
  for (const name of accounts)
    await addJob(
      store,
      `last-${name}`,
      name,
      hosts.flatMap((host) => buildPageEntries(9, host)),
    );
  assert.equal((await claimAllPages(store, { hostLimit })).length, hosts.length * hostLimit);
  assert.partialDeepStrictEqual(await store.getQueueStats(), { rendersWaiting: 0, rendersRunning: 0 });
}

for (const [storeType, openStore] of Object.entries(storeFactories)) {
  for (const seed of [1, 77, 4242]) {
    test(`random transitions preserve the ledger and slot invariants on ${storeType}, seed ${seed}`, async () => {
      await using store = await openStore();
      await runRandomTransitions(store, seed);
    });
  }
}
