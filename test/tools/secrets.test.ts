import assert from 'node:assert/strict';
import { mkdtempDisposable, readdir, readFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { zstdDecompressSync } from 'node:zlib';
import { openStore } from '../../src/server/open-store.ts';
import { startService } from '../../src/server/roles.ts';
import { readSettings } from '../../src/core/settings.ts';
import { createAccountWithKey } from '../../src/accounts/api-keys.ts';
import { startLeafmill, testEnv, waitUntil } from '../support/leafmill.ts';
import { startRedis } from '../support/redis.ts';
import { deferResponse, getPathnames, startFixtureSite, createToolsClient } from './fixture.ts';

const zstdMagic = Buffer.from('28b52ffd', 'hex');

/** Returns the contents of all files under `directory` as text, plus every Zstandard frame in them, decompressed. */
async function dumpDirectory(directory) {
  const texts = [];
  for (const entry of await readdir(directory, { recursive: true, withFileTypes: true })) {
    if (!entry.isFile()) continue;
    const bytes = await readFile(join(entry.parentPath, entry.name));
    texts.push(bytes.toString('latin1'));
    for (let offset = bytes.indexOf(zstdMagic); offset >= 0; offset = bytes.indexOf(zstdMagic, offset + 1)) {
      texts.push(await Promise.try(() => String(zstdDecompressSync(bytes.subarray(offset)))).catch(() => ''));
    }
  }
  return texts.join('\n');
}

const storageFactories = {
  async sqlite() {
    const directory = await mkdtempDisposable(join(tmpdir(), 'leafmill-'));
    return { ...directory, directory: directory.path, env: { LEAFMILL_DATA_DIR: directory.path } };
  },
  // The append-only file records every write, including values that were later deleted.
  async redis() {
    const redis = await startRedis('--appendonly', 'yes', '--appendfsync', 'always');
    return { ...redis, env: { REDIS_URL: redis.url } };
  },
};

for (const [kind, createStorage] of Object.entries(storageFactories)) {
  test(`crawls resume after a restart, and no plaintext instructions or provider key are written to ${kind} or the logs`, async () => {
    await using storage = await createStorage();
    await using provider = await startLeafmill();
    await using site = await startFixtureSite();
    const logLines = [];
    const recordLogLine = (fields, message) => logLines.push(JSON.stringify([fields, message, fields.err?.stack]));
    const log = { info: recordLogLine, warn: recordLogLine, error: recordLogLine };
    const settings = readSettings({ ...testEnv, ...storage.env });
    async function startInstance() {
      const store = await openStore(settings, log, 10_000);
      const service = await startService(settings, ['gateway', 'static'], store, log);
      const createClient = (key) => createToolsClient(`http://127.0.0.1:${service.port}`, key);
      let stopPromise;
      const stop = () => {
        stopPromise ??= service.stop().then(() => store.close());
        return stopPromise;
      };
      return { store, createClient, stop, [Symbol.asyncDispose]: stop };
    }

    await using firstInstance = await startInstance();
    const [localAccount, providerAccount] = [
      await createAccountWithKey(firstInstance.store.accounts, 'local', 10, 5),
      await createAccountWithKey(firstInstance.store.accounts, 'byok', 0, 5),
    ];
    const providerKey = (await provider.createUser()).key;
    await firstInstance
      .createClient(providerAccount.key)
      .call('PUT', '/provider', { base_url: provider.origin, api_key: providerKey });
    const releaseResponse = deferResponse(site, '/');
    const args = { url: site.origin, instructions: 'wheel bearings for the quokkafest', max_pages: 3 };
    const ids = [];
    for (const { key } of [localAccount, providerAccount])
      ids.push((await firstInstance.createClient(key).startTool('web_crawl', args)).body.id);
    await waitUntil(() => site.countRequests('/') === 2);
    const firstStopPromise = firstInstance.stop();
    releaseResponse();
    await firstStopPromise;
    assert.equal(site.requests.filter(({ url }) => url === '/wheel/bearings').length, 0);
    const dumpBeforeRestart = await dumpDirectory(storage.directory);

    await using secondInstance = await startInstance();
    const localJob = (await secondInstance.createClient(localAccount.key).waitForJob(ids[0])).body;
    assert.deepEqual(getPathnames(localJob.result.pages), ['/', '/wheel', '/wheel/bearings']);
    const providerJob = (await secondInstance.createClient(providerAccount.key).waitForJob(ids[1])).body;
    assert.deepEqual([providerJob.status, providerJob.result.pages.length], ['completed', 3]);
    for (const id of [ids[0], `${ids[1]}.provider`])
      assert.equal((await secondInstance.store.jobs.getJob(id)).secrets, '');
    await secondInstance.stop();

    const storeDump = dumpBeforeRestart + (await dumpDirectory(storage.directory));
    assert.ok(
      storeDump.includes('# Bearings') && logLines.join().includes('/v1/tools/web_crawl'),
      'the store dump must contain page content and the log must contain the request path',
    );
    for (const text of [storeDump, logLines.join(), JSON.stringify([localJob, providerJob, site.requests])]) {
      for (const secret of ['quokka', providerKey]) assert.ok(!text.includes(secret));
    }
  });
}
