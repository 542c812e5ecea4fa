import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { storeFactories } from '../support/stores.ts';
import { addAccount, getUsedBytes } from './fixture.ts';

for (const [storeType, openStore] of Object.entries(storeFactories)) {
  describe(`baselines on ${storeType}`, () => {
    test('a record is replaced and deleted by key, within its account and baseline', async () => {
      await using store = await openStore();
      const { baselines } = store;
      await addAccount(store, 'a');
      await baselines.putRecord('a', 'b:c', 'é', Buffer.from('previous'));
      await baselines.putRecord('a', 'b:c', 'é', Buffer.of(0, 255));
      await baselines.putRecord('a', 'b:c', 'é', Buffer.of(0, 255));
      await baselines.putRecord('a', 'archive', 'k', Buffer.of());
      assert.deepEqual([...(await baselines.getRecord('a', 'b:c', 'é'))], [0, 255]);
      assert.equal(await baselines.getRecord('a:b', 'c', 'é'), undefined);
      assert.equal(await baselines.getRecord('a', 'archive', 'é'), undefined);
      const summaries = await baselines.listBaselines('a');
      assert.partialDeepStrictEqual(summaries, [
        { name: 'archive', pageCount: 1, byteCount: 1 },
        { name: 'b:c', pageCount: 1, byteCount: 4 },
      ]);
      assert.ok(summaries[0].updatedAt >= (await store.accounts.getAccount('a')).createdAt);

      await baselines.deleteRecord('a', 'b:c', 'é');
      await baselines.deleteRecord('a', 'b:c', 'é');
      assert.equal((await baselines.listBaselines('a')).length, 1);
      assert.equal(await getUsedBytes(store, 'a', 'storage'), 1);
    });

    test('a scan returns each record once despite writes, and deleting the baseline frees its bytes', async () => {
      await using store = await openStore();
      const { baselines } = store;
      await addAccount(store, 'a');
      const keys = Array.from({ length: 600 }, (_, index) => `page-${index}`);
      for (const key of keys) await baselines.putRecord('a', 'docs', key, Buffer.from(key));
      const scannedKeys = [];
      let cursor;
      do {
        const { records, nextCursor } = await baselines.scanRecords('a', 'docs', { cursor, limit: 200 });
        scannedKeys.push(...records.map(({ bytes }) => Buffer.from(bytes).toString()));
        await baselines.deleteRecord('a', 'docs', records.at(-1).key);
        cursor = nextCursor;
      } while (cursor);
      assert.deepEqual(scannedKeys, keys.toSorted());

      assert.equal(await baselines.deleteBaseline('a', 'docs'), true);
      assert.equal(await baselines.deleteBaseline('a', 'docs'), false);
      assert.deepEqual([await baselines.listBaselines('a'), await getUsedBytes(store, 'a', 'storage')], [[], 0]);
    });

    test('records and blobs share the storage quota, and a record may always shrink', async () => {
      await using store = await openStore({ blobBytes: 160, cacheBytes: 0 });
      await store.blobs.putBlob('job-1', 'page', Buffer.alloc(100), 'a');
      assert.equal(await store.baselines.putRecord('a', 'docs', 'k', Buffer.alloc(50)), false);
      assert.deepEqual(await store.baselines.listBaselines('a'), []);
      assert.equal(await store.baselines.putRecord('a', 'docs', 'k', Buffer.alloc(49)), true);
      assert.equal(await store.blobs.putBlob('job-1', 'next', Buffer.alloc(1), 'a'), false);
      assert.equal(await store.baselines.putRecord('b', 'docs', 'k', Buffer.alloc(8)), true);
      assert.equal(await store.baselines.putRecord('a', 'docs', 'k', Buffer.alloc(48)), true);
    });
  });
}
