import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { storeFactories } from '../support/stores.ts';
import { addAccount, buildAdmissionRequest, minuteMs } from './fixture.ts';

for (const [storeType, openStore] of Object.entries(storeFactories)) {
  describe(`accounts and blobs on ${storeType}`, () => {
    test('account names are unique, and grants are idempotent', async () => {
      await using store = await openStore();
      await addAccount(store, "Zoë's: a b", { credits: 999_999_999_999 });
      assert.equal(await store.accounts.createAccount({ name: "Zoë's: a b", metered: false, concurrency: 1 }), false);
      assert.equal(await store.accounts.grantCredits("Zoë's: a b", 'first', 999_999_999_999), 'repeated');
      assert.equal(await store.accounts.grantCredits("Zoë's: a b", 'first', 5), 'conflict');
      const [account, ...otherAccounts] = await store.accounts.listAccounts();
      assert.partialDeepStrictEqual(account, { metered: true, concurrency: 5, available: 999_999_999_999 });
      assert.deepEqual(otherAccounts, []);
      assert.equal(await store.accounts.getAccount('unknown'), undefined);
    });

    test('an API key can be revoked only by its account', async () => {
      await using store = await openStore();
      await addAccount(store, 'a');
      await store.accounts.addKey({ id: 'k1', account: 'a', hash: 'h1', label: 'laptop' });
      assert.equal(await store.accounts.revokeKey('b', 'k1'), false);
      assert.deepEqual({ ...(await store.accounts.authenticateKey('h1')) }, { account: 'a', keyId: 'k1' });
      assert.equal(await store.accounts.revokeKey('a', 'k1'), true);
      assert.equal(await store.accounts.authenticateKey('h1'), undefined);
      assert.partialDeepStrictEqual(await store.accounts.listKeys('a'), [{ id: 'k1', label: 'laptop', revoked: true }]);
    });

    test('usage sums the charges per day and API key', async () => {
      await using store = await openStore();
      await addAccount(store, 'a');
      for (const credits of [2, 0, 1]) {
        await store.tasks.admitTask(buildAdmissionRequest('a', `t${credits}`, { reservedCredits: 2 }));
        await store.tasks.completeTask(`t${credits}`, { credits });
      }
      const day = Math.floor(Date.now() / 86_400_000);
      assert.partialDeepStrictEqual(await store.accounts.listUsage('a'), [{ day, keyId: 'k', credits: 3, pages: 2 }]);
    });

    test('usage is attributed to API keys that alternate', async () => {
      await using store = await openStore();
      await addAccount(store, 'a');
      assert.deepEqual(await store.accounts.listUsage('a'), []);
      for (const [index, keyId] of ['x', 'y', 'y', 'x', 'x'].entries()) {
        await store.tasks.admitTask(buildAdmissionRequest('a', `t${index}`, { keyId, reservedCredits: 2 }));
        await store.tasks.completeTask(`t${index}`, { credits: 2 });
      }
      assert.partialDeepStrictEqual(await store.accounts.listUsage('a'), [
        { keyId: 'x', credits: 6, pages: 3 },
        { keyId: 'y', credits: 4, pages: 2 },
      ]);
    });

    test('an encrypted value is stored until it is deleted', async () => {
      await using store = await openStore();
      await addAccount(store, 'a');
      await store.accounts.setEncryptedValue('a', 'provider', 'xyz');
      assert.equal(await store.accounts.getEncryptedValue('a', 'provider'), 'xyz');
      await store.accounts.setEncryptedValue('a', 'provider');
      assert.equal(await store.accounts.getEncryptedValue('a', 'provider'), undefined);
    });

    test('the secret is generated once', async () => {
      await using store = await openStore();
      assert.match(await store.getSecret(), /^[\w-]{43}$/);
      assert.equal(await store.getSecret(), await store.getSecret());
    });

    test('blobs are limited to blobBytes, and deleting a prefix frees its bytes', async () => {
      await using store = await openStore({ blobBytes: 100, cacheBytes: 0 });
      const bytes = Buffer.alloc(92, 0xfe);
      assert.equal(await store.blobs.putBlob('job-1', 'a', bytes, 'a'), true);
      assert.equal(await store.blobs.putBlob('job-1', 'a', bytes, 'a'), true);
      assert.equal(await store.blobs.putBlob('job-2', 'a', bytes, 'a'), false);
      assert.equal(await store.blobs.hasFreeSpace(), false);
      const [storedBlob, missingBlob] = await store.blobs.getBlobs('job-1', ['a', 'b']);
      assert.deepEqual([Buffer.from(storedBlob), missingBlob], [bytes, undefined]);
      assert.deepEqual([await store.blobs.listPrefixes('job-'), await store.blobs.listPrefixes('x')], [['job-1'], []]);
      await store.blobs.deletePrefix('job-1');
      assert.equal(await store.blobs.putBlob('job-2', 'a', bytes, 'a'), true);
    });

    test('the cache applies maxAgeMs and evicts the oldest entries', async () => {
      await using store = await openStore({ blobBytes: 0, cacheBytes: 100 });
      for (const key of ['a', 'b', 'b', 'c']) await store.cache.putEntry(key, Buffer.alloc(40, key));
      assert.equal(await store.cache.getEntry('a', minuteMs), undefined);
      assert.equal((await store.cache.getEntry('b', minuteMs)).length, 40);
      await sleep(20);
      assert.equal(await store.cache.getEntry('b', 10), undefined);
      await store.cache.deleteExpiredEntries(10);
      assert.equal(await store.cache.getEntry('c', minuteMs), undefined);
    });
  });
}
