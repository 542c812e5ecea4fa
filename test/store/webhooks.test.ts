import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { waitUntil } from '../support/leafmill.ts';
import { storeFactories } from '../support/stores.ts';

const longDurationMs = 600_000;

for (const [storeType, openStore] of Object.entries(storeFactories)) {
  describe(`the webhook queue on ${storeType}`, () => {
    test('a webhook has one lease at a time, retains its data, and is deleted by a release without delayMs', async () => {
      await using store = await openStore();
      const { webhooks } = store;
      assert.equal(await webhooks.claimWebhook('t0', longDurationMs, 4), undefined);
      await webhooks.enqueueWebhook({ id: 'w', account: 'ann', data: 'one' });
      assert.deepEqual(
        { ...(await webhooks.claimWebhook('t1', longDurationMs, 4)) },
        { id: 'w', account: 'ann', data: 'one' },
      );
      assert.equal(
        (await webhooks.claimWebhook('t1', longDurationMs, 4)).id,
        'w',
        'a retried claim returns the same webhook',
      );
      assert.ok((await webhooks.claimWebhook('t2', longDurationMs, 4)).idleMs > 0);
      await webhooks.releaseWebhook('w', 't1', { data: 'two', delayMs: 0 });
      await webhooks.releaseWebhook('w', 't1', { data: 'repeated' });
      assert.equal((await webhooks.claimWebhook('t3', longDurationMs, 4)).data, 'two');
      await webhooks.releaseWebhook('w', 't3', { data: 'three' });
      assert.equal(await webhooks.claimWebhook('t4', longDurationMs, 4), undefined);
    });

    test('a webhook is not claimable before its due time, unless it is enqueued again', async () => {
      await using store = await openStore();
      const { webhooks } = store;
      await webhooks.enqueueWebhook({ id: 'w', account: 'ann', data: 'one' });
      await webhooks.claimWebhook('t1', longDurationMs, 4);
      await webhooks.releaseWebhook('w', 't1', { data: 'two', delayMs: longDurationMs });
      assert.ok((await webhooks.claimWebhook('t2', longDurationMs, 4)).idleMs > longDurationMs / 2);
      await webhooks.enqueueWebhook({ id: 'w', account: 'ann', data: 'new' });
      assert.equal((await webhooks.claimWebhook('t3', longDurationMs, 4)).data, 'two');
      await webhooks.enqueueWebhook({ id: 'w', account: 'ann', data: 'new' });
      assert.ok((await webhooks.claimWebhook('t4', longDurationMs, 4)).idleMs > 0, 'the webhook is still leased');
      await webhooks.releaseWebhook('w', 't3', { data: 'last' });
      assert.equal(
        (await webhooks.claimWebhook('t5', longDurationMs, 4)).data,
        'last',
        'a release does not delete a webhook that was enqueued during its lease',
      );
    });

    test('a webhook is claimable after its lease expires, and a release with the expired token changes nothing', async () => {
      await using store = await openStore();
      const { webhooks } = store;
      await webhooks.enqueueWebhook({ id: 'w', account: 'ann', data: 'one' });
      await webhooks.claimWebhook('expired', 20, 1);
      await waitUntil(async () => (await webhooks.claimWebhook('successor', longDurationMs, 1))?.id);
      await webhooks.releaseWebhook('w', 'expired', { data: 'stale' });
      await webhooks.releaseWebhook('w', 'successor', { data: 'two', delayMs: 0 });
      assert.equal((await webhooks.claimWebhook('next', longDurationMs, 1)).data, 'two');
    });

    test('an account at accountLimit does not block other accounts', async () => {
      await using store = await openStore();
      const { webhooks } = store;
      for (const id of ['a1', 'a2', 'a3', 'b1']) {
        await webhooks.enqueueWebhook({ id, account: id[0], data: id });
        await sleep(3);
      }
      const claimWebhookId = async (token) => (await webhooks.claimWebhook(token, longDurationMs, 2))?.id;
      assert.deepEqual(
        [await claimWebhookId('1'), await claimWebhookId('2'), await claimWebhookId('3'), await claimWebhookId('4')],
        ['a1', 'a2', 'b1', undefined],
      );
      await webhooks.releaseWebhook('a1', '1', { data: '' });
      assert.equal(await claimWebhookId('5'), 'a3');
    });
  });
}
