import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { MemoryBudget, transferCheckIntervalMs } from '../../src/core/memory-budget.ts';
import { MemoryScope, MemoryUnavailableError } from '../../src/core/memory-scope.ts';

const megabyte = 2 ** 20;

/** Starts a reservation without the overdraft. `scope.byteCount` shows whether it has been granted. */
function startReservation(budget, account, megabytes) {
  const scope = new MemoryScope(account, {}, budget);
  scope.reserveBytes('body', megabytes * megabyte, { canOverdraw: false }).catch(() => {});
  return scope;
}
const listMegabytes = (scopes) => scopes.map(({ byteCount }) => byteCount / megabyte);

test('an account leaves headroom, small bodies never wait, and the account that holds least is served first', () => {
  const budget = new MemoryBudget(100 * megabyte);
  const scopes = [
    ['a', 25],
    ['a', 25],
    ['a', 25],
    ['a', 25],
    ['b', 25],
    ['c', 25],
    ['a', 1],
  ].map(([account, megabytes]) => startReservation(budget, account, megabytes));
  assert.deepEqual(listMegabytes(scopes), [25, 25, 25, 0, 25, 0, 1]);
  scopes[6][Symbol.dispose]();
  scopes[0][Symbol.dispose]();
  assert.deepEqual(listMegabytes(scopes), [0, 25, 25, 0, 25, 25, 0]);
});

test('an account that holds little does not wait behind those that fill the capacity', () => {
  const budget = new MemoryBudget(100 * megabyte);
  const scopes = [50, 50, 50, 6, 6, 6, 6, 6].map((megabytes, index) =>
    startReservation(budget, `account-${index}`, megabytes),
  );
  assert.deepEqual(listMegabytes(scopes), [50, 50, 0, 6, 6, 6, 6, 0]);
});

test('scopes that all wait to grow complete, within the bound of the budget', async () => {
  const budget = new MemoryBudget(100 * megabyte);
  let peakBytes = 0;
  const growBody = async (_, index) => {
    using scope = new MemoryScope(`account-${index % 3}`, {}, budget);
    for (let megabytes = 2; megabytes <= 50; megabytes += 4) {
      await scope.reserveBytes('body', megabytes * megabyte);
      peakBytes = Math.max(peakBytes, budget.usedBytes);
      await yieldToEventLoop();
    }
  };
  await Promise.all(Array.from({ length: 60 }, growBody));
  assert.ok(peakBytes > 100 * megabyte && peakBytes <= 175 * megabyte, `peakBytes is ${peakBytes}`);
  assert.deepEqual([budget.usedBytes, budget.waiterCount], [0, 0]);
});

test('a wait ends with its signal, its time limit or its scope', async () => {
  const budget = new MemoryBudget(10 * megabyte);
  const holder = startReservation(budget, 'a', 50);
  const controller = new AbortController();
  const scopes = [{}, { maxWaitMs: 1 }, {}].map((options) => new MemoryScope('a', options, budget));
  const waits = scopes.map((scope, index) =>
    scope.reserveBytes('body', 5 * megabyte, {
      canOverdraw: false,
      signal: index === 0 ? controller.signal : undefined,
    }),
  );
  controller.abort();
  scopes[2][Symbol.dispose]();
  await Promise.all(waits.map((wait) => assert.rejects(wait, MemoryUnavailableError)));
  holder[Symbol.dispose]();
  assert.deepEqual([budget.usedBytes, budget.waiterCount], [0, 0]);
});

test('a stalled transfer is aborted when anyone waits, and a slow one when an account that holds less waits', (t) => {
  t.mock.timers.enable({ apis: ['setTimeout'] });
  const budget = new MemoryBudget(100 * megabyte);
  const abortedNames = new Set();
  for (const [name, bytesPerInterval] of Object.entries({ stalled: 0, slow: megabyte, fast: 5 * megabyte })) {
    let byteCount = 0;
    startReservation(budget, 'a', 25).trackTransfer({
      getByteCount: () => (byteCount += bytesPerInterval),
      abort: () => abortedNames.add(name),
    });
  }
  const runChecks = () => {
    for (let index = 0; index < 3; index++) t.mock.timers.tick(transferCheckIntervalMs);
    return [...abortedNames];
  };
  assert.deepEqual(runChecks(), []);
  startReservation(budget, 'a', 25);
  assert.deepEqual(runChecks(), ['stalled']);
  startReservation(budget, 'b', 50);
  assert.deepEqual(runChecks(), ['stalled', 'slow']);
});
