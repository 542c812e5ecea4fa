// Runs a gateway and a worker on real Valkey, as a user with the documented ACL, and on real MinIO, with a wrong AWS_REGION.
// Needs `valkey-server` and `minio` in PATH: micromamba create -p DIR -c conda-forge valkey-server minio-server
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { mkdtempDisposableSync } from 'node:fs';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { S3 } from '@aws-sdk/client-s3';
import { spawnChild } from '../../test/support/children.ts';
import { createReaderClient, waitUntil } from '../../test/support/leafmill.ts';
import { createAccount, runCli, startRole } from '../../test/support/processes.ts';
import { getFreePort } from '../../test/support/redis.ts';
import { buildArticleHtml, startSite } from '../../test/support/site.ts';

const credentials = { accessKeyId: 'leafmill', secretAccessKey: 'check-password' };
const region = 'eu-west-3';
const pageCount = 40;

await using resources = new AsyncDisposableStack();
const directory = resources.use(mkdtempDisposableSync(join(tmpdir(), 'leafmill-stores-'))).path;

/** Starts `command` and waits until it accepts connections on `port`. */
async function startServer(command: string, args: string[], port: number, env = {}): Promise<void> {
  const child = spawnChild(command, args, {
    cwd: directory,
    stdio: 'ignore',
    env: { PATH: process.env['PATH'], HOME: directory, ...env },
  });
  await once(child, 'spawn');
  resources.defer(async () => void (child.kill('SIGKILL') && (await once(child, 'exit'))));
  await waitUntil(() => {
    const socket = connect(port, '127.0.0.1');
    return once(socket, 'connect').then(
      () => socket.destroy(),
      () => false,
    );
  }, `${command} to listen`);
}

const valkeyPort = await getFreePort();
const valkeyArgs = `--port ${valkeyPort} --bind 127.0.0.1 --user default off
  --user leafmill on >secret ~leafmill:* &leafmill:* +@all -@dangerous +info
  --user no-channels on >secret ~* +@all`;
await startServer('valkey-server', valkeyArgs.split(/\s+/), valkeyPort);
const minioPort = await getFreePort();
await startServer('minio', ['server', 'minio', '--address', `127.0.0.1:${minioPort}`], minioPort, {
  MINIO_ROOT_USER: credentials.accessKeyId,
  MINIO_ROOT_PASSWORD: credentials.secretAccessKey,
  MINIO_SITE_REGION: region,
  MINIO_BROWSER: 'off',
  MINIO_UPDATE: 'off',
});
const endpoint = `http://127.0.0.1:${minioPort}`;
const s3 = new S3({ endpoint, region, credentials, forcePathStyle: true });
await waitUntil(() => s3.createBucket({ Bucket: 'results' }).catch(() => false), 'MinIO to create the bucket');
const countObjects = async (): Promise<number | undefined> => (await s3.listObjectsV2({ Bucket: 'results' })).KeyCount;

const env = {
  REDIS_URL: `redis://leafmill:secret@127.0.0.1:${valkeyPort}`,
  LEAFMILL_S3_BUCKET: 'results',
  LEAFMILL_S3_ENDPOINT: endpoint,
  AWS_ACCESS_KEY_ID: credentials.accessKeyId,
  AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
  AWS_REGION: 'us-west-2',
};
const denied = await runCli(['accounts', 'list'], {
  env: { REDIS_URL: `redis://no-channels:secret@127.0.0.1:${valkeyPort}` },
});
assert.notEqual(denied.code, 0);
assert.match(denied.stderr, /&leafmill:\*/);
console.log('A user without channel permissions is refused at startup.');

const key = await createAccount(env, 'stores', { credits: 100 });
const gateway = resources.use(await startRole(['gateway'], env));
const worker = resources.use(await startRole(['worker', 'static'], env));
const site = resources.use(await startSite({ '/page': buildArticleHtml('Page') }));
const client = createReaderClient(gateway.origin, key);

assert.equal((await client.read(`${site.origin}/page`)).body.title, 'Page');
const urls = Array.from({ length: pageCount }, (_, index) => `${site.origin}/page?${index}`);
const job = await client.runJob('batch', { urls });
assert.deepEqual(
  [job.results.map(({ title }: { title: string }) => title), job.credits],
  [urls.map(() => 'Page'), pageCount],
);
assert.equal(await countObjects(), pageCount);
console.log(`A read and a batch of ${pageCount} pages succeed, and the results are in the bucket.`);

assert.equal((await client.call('DELETE', `/jobs/${job.id}?erase=true`)).status, 200);
assert.equal(await countObjects(), 0);
console.log('Deleting the job empties the bucket.');

for (const role of [gateway, worker]) {
  assert.match(role.output.stderr, /AWS_REGION is not the region/);
  assert.doesNotMatch(role.output.stderr, /"level":(?:50|"error")/);
}
console.log('Both roles follow the region of the bucket, and log no error.');
