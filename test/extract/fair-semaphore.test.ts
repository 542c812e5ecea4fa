import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate } from 'node:timers/promises';
import { FairSemaphore } from '../../src/extract/pools/fair-semaphore.ts';
import { computeLargePageBudgetMb, computeProcessPoolSizes } from '../../src/extract/pools/process-sizes.ts';

const neverAbortedSignal = new AbortController().signal;

/** Each task's account is the first letter of its name. A task holds its permit until `finishTask`. */
function createFixture(permitCount, maxQueue = 100) {
  const semaphore = new FairSemaphore(permitCount, maxQueue, 'pages');
  const startedNames = [];
  const resolvers = [];
  const runTask = (name, request) =>
    semaphore.runWithPermit({ account: name[0], cost: 1, signal: neverAbortedSignal, ...request }, () => {
      startedNames.push(name);
      return new Promise((resolve) => resolvers.push(resolve));
    });
  const finishTasks = async (taskCount) => {
    for (let index = 0; index < taskCount; index++) {
      resolvers.shift()('done');
      await setImmediate();
    }
  };
  return { semaphore, startedNames, runTask, finishTasks };
}

test("one account's small tasks run before another account's backlog of large tasks", async () => {
  const { startedNames, runTask, finishTasks } = createFixture(1);
  for (const name of 'AAAAbbb') void runTask(name, { cost: name === 'A' ? 1000 : 10 });
  await finishTasks(7);
  assert.equal(startedNames.join(''), 'AbbbAAA');
});

test('a lone account uses every permit, and a later account gets the next free one', async () => {
  const { startedNames, runTask, finishTasks } = createFixture(3);
  for (const name of 'aaaaaab') void runTask(name);
  await finishTasks(1);
  assert.equal(startedNames.join(''), 'aaab');
});

test('accounts that send one task at a time do not starve an account with a backlog', async () => {
  const { startedNames, runTask, finishTasks } = createFixture(1);
  for (const name of 'aaaa') void runTask(name);
  const runInSequence = (name) => runTask(name).then(() => runInSequence(name));
  for (const name of 'bc') void runInSequence(name);
  await finishTasks(11);
  assert.equal(startedNames.toSorted().join(''), 'aaaabbbbcccc');
});

test('a full queue rejects the last task of the account with the most queued tasks', async () => {
  const { startedNames, runTask, finishTasks } = createFixture(1, 3);
  const results = ['a1', 'a2', 'a3', 'a4', 'a5', 'b1'].map((name) => runTask(name));
  await finishTasks(4);
  assert.deepEqual(startedNames, ['a1', 'b1', 'a2', 'a3']);
  const failure = { code: 'overloaded', message: 'Too many pages are queued for extraction: the limit is 3.' };
  assert.deepEqual([(await results[3]).failure, (await results[4]).failure], [failure, failure]);
});

test('priority applies only within an account', async () => {
  const { startedNames, runTask, finishTasks } = createFixture(1);
  for (const name of ['a1', 'a2', 'b1', 'a3']) void runTask(name, { hasPriority: name === 'a3' });
  await finishTasks(4);
  assert.deepEqual(startedNames, ['a1', 'b1', 'a3', 'a2']);
});

test('an aborted task leaves the queue immediately', async () => {
  const { startedNames, runTask, finishTasks } = createFixture(1, 1);
  const controller = new AbortController();
  void runTask('a1');
  const abortedResult = runTask('a2', { signal: controller.signal });
  controller.abort();
  await assert.rejects(abortedResult, { name: 'AbortError' });
  void runTask('a3');
  await finishTasks(2);
  assert.deepEqual(startedNames, ['a1', 'a3']);
});

test('a task that rejects releases its permit', async () => {
  const { semaphore } = createFixture(1);
  const request = { account: 'a', cost: 1, signal: neverAbortedSignal };
  await assert.rejects(semaphore.runWithPermit(request, () => Promise.reject(new Error('Broken'))));
  assert.equal(await semaphore.runWithPermit(request, async () => 'next'), 'next');
});

test("document and OCR processes and the heaps of large pages use at most 60% of the container's memory limit", () => {
  for (const limitGb of [3, 4, 6, 8, 64]) {
    const { text, ocr } = computeProcessPoolSizes(limitGb * 2 ** 30, 32);
    const processMb = text.maxProcesses * text.maxRssMb + ocr.maxProcesses * ocr.maxRssMb;
    assert.ok(processMb + computeLargePageBudgetMb(limitGb * 2 ** 30) <= limitGb * 1024 * 0.6);
  }
  assert.deepEqual(computeProcessPoolSizes(4 * 2 ** 30, 32), {
    text: { maxProcesses: 2, maxRssMb: 478 },
    ocr: { maxProcesses: 1, maxRssMb: 477 },
  });
  for (const unlimitedBytes of [0, 2 ** 64])
    assert.deepEqual(computeProcessPoolSizes(unlimitedBytes, 32).text, { maxProcesses: 4, maxRssMb: 1536 });
});
