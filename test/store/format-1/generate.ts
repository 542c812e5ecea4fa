// Writes the fixtures in this directory by running release 0.1.1 (commit d41c294) on SQLite and on Redis.
// The only change to that release is a job retention of 100 years, so that the fixtures' ended jobs do not expire.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempDisposableSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { gzipSync } from 'node:zlib';
import { waitUntil } from '../../support/leafmill.ts';
import { startRedis } from '../../support/redis.ts';
import {
  batchParams,
  createJsonClient,
  idempotencyHeaders,
  scrapeOptions,
  siteOrigin,
  startFixtureNetwork,
} from './scenario.ts';

const repository = join(import.meta.dirname, '../../..');
using release = mkdtempDisposableSync(join(tmpdir(), 'leafmill-format-1-'));
execFileSync('tar', ['-x', '-C', release.path], {
  input: execFileSync('git', ['archive', 'd41c294'], { cwd: repository, maxBuffer: 2 ** 28 }),
});
symlinkSync(join(repository, 'node_modules'), join(release.path, 'node_modules'));
const specFile = join(release.path, 'src/jobs/spec.ts');
writeFileSync(
  specFile,
  readFileSync(specFile, 'utf8').replace('jobKeepMs = 86_400_000', 'jobKeepMs = 36_500 * 86_400_000'),
);
const cliPath = join(release.path, 'src/cli.ts');

/** Fills the store that `storeEnv` names, and returns the keys, ids and responses that the test needs. */
async function populateStore(storeEnv) {
  using network = await startFixtureNetwork(true);
  const env = { PATH: process.env.PATH, ...network.env, ...storeEnv };
  const runAccountCommand = (...args) =>
    JSON.parse(execFileSync(process.execPath, [cliPath, 'accounts', ...args, '--json'], { env, encoding: 'utf8' }));
  const { key } = runAccountCommand('create', 'acme', '--credits', '100', '--concurrency', '4');
  const revokedKey = runAccountCommand('add-key', 'acme', '--label', 'old').key;
  runAccountCommand('revoke-key', 'acme', revokedKey);
  const providerAccountKey = runAccountCommand('create', 'byok', '--unmetered').key;

  const child = spawn(process.execPath, [cliPath, 'serve'], { env, stdio: ['ignore', 'ignore', 'pipe'] });
  let port;
  createInterface(child.stderr).on('line', (line) => (port ??= /"port":(\d+)/.exec(line)?.[1]));
  const origin = `http://127.0.0.1:${await waitUntil(() => port)}`;
  const sendRequest = createJsonClient(origin, key);
  const waitForPages = (id, count) =>
    waitUntil(async () => (await sendRequest('GET', `/api/v1/jobs/${id}`)).results.length >= count);

  const providerParams = { base_url: `${siteOrigin}/provider`, api_key: 'stored-provider-key' };
  await createJsonClient(origin, providerAccountKey)('PUT', '/v1/tools/provider', providerParams);
  const webhookSecret = (await sendRequest('POST', '/v2/team/webhook-secret', {})).secret;
  const endedJobId = (
    await sendRequest('POST', '/api/v1/batch', {
      urls: [`${siteOrigin}/ended`, `${siteOrigin}/missing.html`],
      extras: ['links'],
      max_chars: 100,
    })
  ).id;
  await waitForPages(endedJobId, 2);
  const endedJob = await sendRequest('GET', `/api/v1/jobs/${endedJobId}`);
  const batchId = (await sendRequest('POST', '/v2/batch/scrape', batchParams, idempotencyHeaders)).id;
  await waitForPages(batchId, 1);
  const webhook = { url: `${siteOrigin}/hook`, headers: { 'x-hook': 'stored-hook' }, metadata: { tag: 'stored' } };
  const crawlId = (await sendRequest('POST', '/v2/crawl', { url: `${siteOrigin}/site/`, scrapeOptions, webhook })).id;
  await waitForPages(crawlId, 3);

  child.kill('SIGTERM');
  await once(child, 'exit');
  return { key, revokedKey, providerAccountKey, webhookSecret, endedJob, batchId, crawlId };
}

const dataDirectory = join(release.path, 'data');
await using redis = await startRedis();
const manifest = {
  sqlite: await populateStore({ LEAFMILL_DATA_DIR: dataDirectory }),
  redis: await populateStore({ REDIS_URL: redis.url }),
};
execFileSync('redis-cli', ['-p', String(redis.port), 'SAVE']);
writeFileSync(join(import.meta.dirname, 'leafmill.db.gz'), gzipSync(readFileSync(join(dataDirectory, 'leafmill.db'))));
writeFileSync(join(import.meta.dirname, 'dump.rdb.gz'), gzipSync(readFileSync(join(redis.directory, 'dump.rdb'))));
writeFileSync(join(import.meta.dirname, 'manifest.json'), JSON.stringify(manifest));
