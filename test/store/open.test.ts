import assert from 'node:assert/strict';
import { glob, mkdir, mkdtempDisposable, readFile, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { test } from 'node:test';
import { Redis } from 'ioredis';
import selfsigned from 'selfsigned';
import { openRedisStore } from '../../src/store/redis/open.ts';
import { requiredCommands } from '../../src/store/redis/permissions.ts';
import { openSqliteStore } from '../../src/store/sqlite/open.ts';
import { StoreFullError } from '../../src/store/store.ts';
import { waitUntil } from '../support/leafmill.ts';
import { getFreePort, startRedis } from '../support/redis.ts';
import { errorOnlyLogger } from '../support/stores.ts';
import { addAccount, buildAdmissionRequest, getLedger } from './fixture.ts';

const budgets = { blobBytes: 2 ** 20, cacheBytes: 0 };
const createTempDirectory = () => mkdtempDisposable(join(tmpdir(), 'leafmill-test-'));

async function connectStore(url, options = {}, timeoutMs = 10_000) {
  const store = await openRedisStore({ url, options, connectTimeoutMs: timeoutMs }, budgets, errorOnlyLogger);
  return { ...store, [Symbol.asyncDispose]: store.close };
}

async function runRedisCommand(url, ...args) {
  const client = new Redis(url);
  return client.call(...args).finally(() => client.disconnect());
}

test('the SQLite store reopens with its data, and rejects a newer format', async () => {
  await using directory = await createTempDirectory();
  const firstStore = openSqliteStore(directory.path, budgets);
  await addAccount(firstStore, 'a');
  const secret = await firstStore.getSecret();
  await firstStore.close();
  const reopenedStore = openSqliteStore(directory.path, budgets);
  assert.deepEqual([(await getLedger(reopenedStore, 'a')).available, await reopenedStore.getSecret()], [100, secret]);
  await reopenedStore.close();

  using database = new DatabaseSync(join(directory.path, 'leafmill.db'));
  database.exec('PRAGMA user_version = 99');
  assert.throws(() => openSqliteStore(directory.path, budgets), /format 99/);
});

test('opening Redis fails with the cause: eviction policy, newer format or refused connection', async () => {
  await using redis = await startRedis('--maxmemory-policy', 'allkeys-lru');
  await assert.rejects(connectStore(redis.url), /noeviction/);
  await runRedisCommand(redis.url, 'CONFIG', 'SET', 'maxmemory-policy', 'noeviction');
  await runRedisCommand(redis.url, 'SET', 'leafmill:format', 99);
  await assert.rejects(connectStore(redis.url), /format 99/);
  await assert.rejects(connectStore(`redis://127.0.0.1:${await getFreePort()}`, {}, 300), /ECONNREFUSED/);
});

test('a full Redis rejects new reads, and still completes running tasks', async () => {
  await using redis = await startRedis();
  await using store = await connectStore(redis.url);
  await addAccount(store, 'a');
  await store.tasks.admitTask(buildAdmissionRequest('a', 't'));
  await runRedisCommand(redis.url, 'CONFIG', 'SET', 'maxmemory', 1);
  await assert.rejects(store.tasks.admitTask(buildAdmissionRequest('a')), StoreFullError);
  assert.equal(await store.tasks.completeTask('t', { credits: 1 }), 'settled');
  assert.deepEqual(await getLedger(store, 'a'), { available: 99, held: 0, spent: 1, running: 0 });
});

test('a TLS connection to Redis requires a trusted certificate', async () => {
  await using directory = await createTempDirectory();
  const extensions = [{ name: 'subjectAltName', altNames: [{ type: 7, ip: '127.0.0.1' }] }];
  const { cert, private: key } = await selfsigned.generate(undefined, {
    keySize: 2048,
    algorithm: 'sha256',
    extensions,
  });
  const [certFile, keyFile, port] = [join(directory.path, 'cert'), join(directory.path, 'key'), await getFreePort()];
  await Promise.all([writeFile(certFile, cert), writeFile(keyFile, key)]);
  await using _redis = await startRedis(
    '--tls-port',
    port,
    '--tls-cert-file',
    certFile,
    '--tls-key-file',
    keyFile,
    '--tls-auth-clients',
    'no',
  );
  await assert.rejects(connectStore(`rediss://127.0.0.1:${port}`, {}, 1000), /certificate/);
  await using store = await connectStore(`rediss://127.0.0.1:${port}`, { tls: { ca: cert } });
  await addAccount(store, 'a');
  assert.equal((await getLedger(store, 'a')).available, 100);
});

test('the store reconnects to the new primary after a Sentinel failover', async () => {
  await using primary = await startRedis('--repl-diskless-sync-delay', 0);
  await using replica = await startRedis('--replicaof', '127.0.0.1', primary.port);
  await waitUntil(async () => (await runRedisCommand(replica.url, 'INFO')).includes('master_link_status:up'));
  await using sentinel = await startRedis('--sentinel');
  await runRedisCommand(sentinel.url, 'SENTINEL', 'MONITOR', 'main', '127.0.0.1', primary.port, 1);
  await runRedisCommand(sentinel.url, 'SENTINEL', 'SET', 'main', 'down-after-milliseconds', 1000);
  await using store = await connectStore('redis://unused', {
    name: 'main',
    sentinels: [{ host: '127.0.0.1', port: sentinel.port }],
  });
  await addAccount(store, 'a');
  await waitUntil(() => runRedisCommand(replica.url, 'EXISTS', 'leafmill:grants:a'));
  await waitUntil(async () =>
    (await runRedisCommand(sentinel.url, 'SENTINEL', 'REPLICAS', 'main')).flat().includes('ok'),
  );
  await primary.kill();
  await waitUntil(() => store.tasks.admitTask(buildAdmissionRequest('a', 't')).catch(() => false), 'the new primary');
  assert.equal((await getLedger(store, 'a')).available, 99);
});

test('opening Redis checks the ACL before any write, and the documented rules suffice', async () => {
  await using redis = await startRedis();
  const url = redis.url.replace('//', '//app:password@');
  const setRules = (rules) =>
    runRedisCommand(redis.url, 'ACL', 'SETUSER', 'app', 'reset', 'on', '>password', ...rules.split(' '));
  const documentedRules = '~leafmill:* &leafmill:* +@all -@dangerous +info';
  for (const [rules, expectedMessage] of [
    ['~leafmill:* +@all', /may not run SUBSCRIBE, PUBLISH .*&leafmill:\*/],
    ['~other:* &* +@all', /may not run DEL, /],
    [`${documentedRules} -zadd`, /may not run ZADD on/],
    [`${documentedRules} -@scripting`, /may not run EVAL on/],
    [`${documentedRules} -info`, /may not run INFO on/],
  ]) {
    await setRules(rules);
    await assert.rejects(connectStore(url), expectedMessage);
  }
  assert.equal(await runRedisCommand(redis.url, 'DBSIZE'), 0);
  await setRules(documentedRules);
  await using store = await connectStore(url);
  await addAccount(store, 'a');
  await store.tasks.admitTask(buildAdmissionRequest('a', 't'));
  assert.equal(await store.tasks.completeTask('t', { credits: 1 }), 'settled');
});

test('the ACL check covers every command of the Lua scripts', async () => {
  const checkedNames = new Set(requiredCommands.map((command) => command.split(' ')[0]));
  const usedNames = new Set();
  for await (const path of glob(join(import.meta.dirname, '../../src/store/redis/lua/**/*.lua'))) {
    for (const [, name] of (await readFile(path, 'utf8')).matchAll(/(?:runCommand|redis\.call)\('(\w+)'/g))
      usedNames.add(name);
  }
  assert.ok(usedNames.has('HSET'));
  assert.deepEqual([...usedNames.difference(checkedNames)], []);
});

test('the error for an unwritable data directory names its path and setting', async () => {
  await using directory = await createTempDirectory();
  // A path below a regular file is unwritable for every user. Root ignores the mode of a read-only directory.
  await writeFile(join(directory.path, 'file'), '');
  await mkdir(join(directory.path, 'read-only'), { mode: 0o500 });
  for (const name of ['file/data', ...(process.getuid() === 0 ? [] : ['read-only'])]) {
    const path = join(directory.path, name);
    assert.throws(
      () => openSqliteStore(path, budgets),
      ({ message }) => message.includes(`${path} (LEAFMILL_DATA_DIR)`),
    );
  }
});
