import assert from 'node:assert/strict';
import { mkdtempDisposableSync, readdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeEach, test } from 'node:test';
import { listenOnLoopback } from '../net/servers.ts';
import { runCli } from '../support/processes.ts';
import { startRedis } from '../support/redis.ts';

let tempDirectory;
beforeEach(() => {
  tempDirectory = mkdtempDisposableSync(join(tmpdir(), 'leafmill-doctor-'));
});
afterEach(() => tempDirectory.remove());

const runDoctor = (env) =>
  runCli(['doctor'], { env: { LEAFMILL_ALLOW_NETWORKS: '', ...env }, cwd: tempDirectory.path });

test('a valid configuration passes, and no files are created', async () => {
  const { code, stdout } = await runDoctor();
  assert.equal(code, 0, stdout);
  assert.match(stdout, /^ok +settings /m);
  assert.match(stdout, /^ok +store +The first start will make .*leafmill-data/m);
  assert.match(stdout, /^ok +chromium .* renders a page/m);
  assert.equal(/sandbox is off/.test(stdout), process.getuid() === 0);
  assert.deepEqual(readdirSync(tempDirectory.path), []);
});

test('unsafe settings produce warnings, and a failed check does not skip the other checks', async () => {
  await using redis = await startRedis('--requirepass', 'hunter2');
  await using proxy = await listenOnLoopback(createServer());
  const { code, stdout } = await runDoctor({
    REDIS_URL: redis.url.replace('//', '//:hunter2@'),
    LEAFMILL_OUTBOUND_PROXY: proxy.origin.replace('//', '//op:hunter2@'),
    LEAFMILL_ALLOW_NETWORKS: '127.0.0.0/8',
    LEAFMILL_TAB: '4',
    LEAFMILL_CHROMIUM: join(tempDirectory.path, 'nothing'),
  });
  assert.equal(code, 1);
  for (const warning of ['127.0.0.0/8', 'LEAFMILL_TAB is not', 'LEAFMILL_SECRET', 'appendonly', 'maxmemory']) {
    assert.match(stdout, new RegExp(`^warn .*${warning}`, 'm'));
  }
  assert.match(stdout, /^ok +store +Redis \d/m);
  assert.match(stdout, /^ok +proxy /m);
  assert.match(stdout, /^FAIL +chromium +LEAFMILL_CHROMIUM/m);
  assert.doesNotMatch(stdout, /hunter2/);
});

test('each failed check reports its cause', async () => {
  await using redis = await startRedis('--maxmemory-policy', 'allkeys-lru');
  const closedServer = await listenOnLoopback(createServer());
  await closedServer.close();
  const brokenChromiumPath = join(tempDirectory.path, 'chromium');
  writeFileSync(
    brokenChromiumPath,
    '#!/bin/sh\necho "error while loading shared libraries: libnss3.so" >&2\nexit 127',
    {
      mode: 0o755,
    },
  );
  const { code, stdout } = await runDoctor({
    REDIS_URL: redis.url,
    LEAFMILL_OUTBOUND_PROXY: closedServer.origin,
    LEAFMILL_WEBHOOK_ALLOW_NETWORKS: 'office',
    LEAFMILL_CHROMIUM: brokenChromiumPath,
  });
  assert.equal(code, 1);
  assert.match(stdout, /^FAIL +settings +LEAFMILL_WEBHOOK_ALLOW_NETWORKS: "office"/m);
  assert.match(stdout, /^FAIL +store .*allkeys-lru/m);
  assert.match(stdout, /^FAIL +proxy .*ECONNREFUSED/m);
  assert.match(stdout, /^FAIL +chromium .*libnss3\.so/m);
});

test('an invalid setting is reported by name', async () => {
  const { code, stderr } = await runDoctor({ PORT: 'eighty' });
  assert.equal(code, 1);
  assert.match(stderr, /PORT: must be a whole number/);
});

test('the store check fails if a parent of the data directory is a file', async () => {
  const { stdout } = await runDoctor({
    LEAFMILL_DATA_DIR: join(import.meta.filename, 'data'),
    LEAFMILL_CHROMIUM: './none',
  });
  assert.match(stdout, /^FAIL +store +.*doctor.test.ts is a file/m);
});

test('an unusable temporary directory is reported as the cause of a failed launch', async () => {
  const { stdout } = await runDoctor({ TMPDIR: join(import.meta.filename, 'tmp') });
  assert.match(stdout, /^FAIL +chromium +.*doctor.test.ts\/tmp \(ENOTDIR\)\. Set TMPDIR/m);
  assert.doesNotMatch(stdout, /namespaces/);
});
