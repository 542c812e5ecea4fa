import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { mkdtempDisposable } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text as readText } from 'node:stream/consumers';
import { test } from 'node:test';
import S3rver from '@20minutes/s3rver';
import { createS3BlobStore } from '../../src/store/s3/blobs.ts';
import { type Store, StoreFullError, StoreUnavailableError } from '../../src/store/store.ts';
import { startLeafmill } from '../support/leafmill.ts';
import { buildArticleHtml, startSite } from '../support/site.ts';
import { errorOnlyLogger } from '../support/stores.ts';

const credentials = { accessKeyId: 'S3RVER', secretAccessKey: 'S3RVER' };

test('job results are stored in the bucket, and new jobs get overloaded while it is unreachable', async () => {
  await using directory = await mkdtempDisposable(join(tmpdir(), 'leafmill-test-'));
  const server = new S3rver({
    address: '127.0.0.1',
    port: 0,
    silent: true,
    directory: directory.path,
    configureBuckets: [{ name: 'results' }],
  });
  const endpoint = `http://127.0.0.1:${(await server.run()).port}`;
  const blobs = createS3BlobStore(
    { bucket: 'results', region: 'us-east-1', endpoint, credentials },
    { ...errorOnlyLogger, error() {} },
  );
  await using site = await startSite({ '*': (req, res) => res.end(buildArticleHtml(req.url)) });
  await using leafmill = await startLeafmill({ wrap: (store) => ({ ...store, blobs }) });
  const user = await leafmill.createUser();
  try {
    const { id, results } = await user.runJob('batch', { urls: [`${site.origin}/a`, `${site.origin}/b`] });
    assert.deepEqual(results.map(({ title }) => title).sort(), ['/a', '/b']);
    assert.deepEqual(
      [await blobs.listPrefixes('job-'), await (leafmill.store as Store).blobs.listPrefixes('')],
      [[`job-${id}`], []],
    );
    assert.deepEqual(await blobs.getBlobs(`job-${id}`, ['none']), [undefined]);
    await blobs.deletePrefix(`job-${id}`);
    assert.deepEqual(await blobs.listPrefixes(''), []);
  } finally {
    await server.close();
  }
  assert.equal((await user.call('POST', '/batch', { urls: [site.origin] })).body.error.code, 'overloaded');
});

test('a bucket that rejects writes fails the job with storage_full, and the cause is logged', async () => {
  const logMessages = [];
  const log = { ...errorOnlyLogger, error: (_, message) => logMessages.push(message) };
  const accessDeniedXml = '<Error><Code>AccessDenied</Code></Error>';
  await using bucket = await startSite({
    '*': (req, res) => res.writeHead(req.method === 'PUT' ? 403 : 200).end(accessDeniedXml),
  });
  const blobs = createS3BlobStore(
    { bucket: 'results', region: 'us-east-1', endpoint: bucket.origin, credentials },
    log,
  );
  await using site = await startSite({ '/': buildArticleHtml('Page') });
  await using leafmill = await startLeafmill({ wrap: (store) => ({ ...store, blobs }) });
  const job = await (await leafmill.createUser()).runJob('batch', { urls: [site.origin] });
  assert.deepEqual([job.reason, job.credits, site.countRequests('/')], ['storage_full', 0, 1]);
  assert.match(logMessages.at(-1), /AccessDenied/);
});

const silentLogger = { ...errorOnlyLogger, error() {}, warn() {} };
const openBucket = ({ origin }) =>
  createS3BlobStore({ bucket: 'results', region: 'us-east-1', endpoint: origin, credentials }, silentLogger);

test('DeleteObjects has a Content-MD5 header and no other checksum', async () => {
  let deletion;
  await using bucket = await startSite({
    async '*'(req, res) {
      if (req.method === 'GET')
        return res.end('<ListBucketResult><Contents><Key>leafmill/job-1/a</Key></Contents></ListBucketResult>');
      deletion = { headers: req.headers, body: await readText(req) };
      res.end('<DeleteResult></DeleteResult>');
    },
  });
  await openBucket(bucket).deletePrefix('job-1');
  assert.equal(deletion.headers['content-md5'], createHash('md5').update(deletion.body).digest('base64'));
  assert.doesNotMatch(Object.keys(deletion.headers).join(), /checksum/);
});

test('an error is permanent or transient according to its name', async () => {
  const cases = [
    [400, 'RequestTimeout', StoreUnavailableError, /RequestTimeout/],
    [400, 'ExpiredToken', StoreUnavailableError, /ExpiredToken/],
    [400, '', StoreUnavailableError, /HTTP 400/],
    [400, 'XMinioAdminBucketQuotaExceeded', StoreFullError, /QuotaExceeded/],
    [301, 'PermanentRedirect', StoreFullError, /AWS_REGION/],
  ] as const;
  for (const [status, name, expectedClass, expectedMessage] of cases) {
    await using bucket = await startSite({ '*': { status, body: name && `<Error><Code>${name}</Code></Error>` } });
    const error = await openBucket(bucket)
      .putBlob('job-1', 'a', Buffer.from('a'), 'acme')
      .catch((cause) => cause);
    assert.equal(error.constructor, expectedClass, name);
    assert.match(error.message, expectedMessage);
  }
});

test('requests move to the region that the bucket names', async () => {
  await using bucket = await startSite({
    '*': (req, res) =>
      res
        .writeHead(req.headers.authorization.includes('/eu-west-3/') ? 200 : 301, {
          'x-amz-bucket-region': 'eu-west-3',
        })
        .end(),
  });
  const blobs = openBucket(bucket);
  assert.deepEqual(
    [await blobs.hasFreeSpace(), await blobs.putBlob('job-1', 'a', Buffer.from('a'), 'acme')],
    [true, true],
  );
  assert.equal(bucket.requests.length, 3);
});
