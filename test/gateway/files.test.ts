import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createExpiringBlobPrefix, deleteExpiredFiles, fileTtlMs, storeFile } from '../../src/pipeline/files.ts';
import { storeFactories } from '../support/stores.ts';

test("single reads' files are deleted only after they expire, also under format 1's prefix", async (context) => {
  context.mock.timers.enable({ apis: ['Date'], now: 1e12 });
  await using store = await storeFactories.sqlite();
  for (const prefix of [createExpiringBlobPrefix('ann'), `until-${Date.now() + fileTtlMs + 1}`])
    await storeFile(store.blobs, prefix, Buffer.from('%PDF-'), 'ann');
  const prefixCounts = [];
  for (let day = 0; day < 2; day++) {
    context.mock.timers.tick(fileTtlMs);
    await deleteExpiredFiles(store.blobs);
    prefixCounts.push((await store.blobs.listPrefixes('')).length);
  }
  assert.deepEqual(prefixCounts, [2, 0]);
});
