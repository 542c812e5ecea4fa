import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import type { CounterIncrement } from '../../src/store/counters.ts';
import type { Store } from '../../src/store/store.ts';
import { storeFactories } from '../support/stores.ts';
import { minuteMs } from './fixture.ts';

function incrementCounter(store: Store, token: string, amount: number, overrides: Partial<CounterIncrement> = {}) {
  return store.counters.incrementCounter({ key: 'c', token, amount, limit: 5, ttlMs: minuteMs, ...overrides });
}

for (const [storeType, openStore] of Object.entries(storeFactories)) {
  describe(`counters on ${storeType}`, () => {
    test('an increment that would exceed the limit changes nothing', async () => {
      await using store = await openStore();
      assert.equal(await incrementCounter(store, 't1', 6), false);
      assert.equal(await incrementCounter(store, 't1', 3), true);
      assert.equal(await incrementCounter(store, 't2', 3), false);
      assert.equal(await incrementCounter(store, 't3', 2), true);
      assert.equal(await incrementCounter(store, 't4', 1), false);
    });

    test('a token is counted once per key', async () => {
      await using store = await openStore();
      for (const key of ['a', 'b']) {
        assert.equal(await incrementCounter(store, 't1', 4, { key }), true);
        assert.equal(await incrementCounter(store, 't1', 4, { key }), true);
        assert.equal(await incrementCounter(store, 't2', 1, { key }), true);
        assert.equal(await incrementCounter(store, 't3', 1, { key }), false);
      }
    });

    test('a counter and its tokens expire ttlMs after the first increment', async () => {
      await using store = await openStore();
      await incrementCounter(store, 't1', 4, { ttlMs: 1000 });
      await incrementCounter(store, 't2', 1);
      await sleep(1050);
      assert.equal(await incrementCounter(store, 't1', 5), true);
      assert.equal(await incrementCounter(store, 't2', 1), false);
    });
  });
}
