import assert from 'node:assert/strict';
import { once } from 'node:events';
import { request } from 'node:http';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { processMemoryBudget as budget } from '../../src/core/memory-budget.ts';
import { Keyring } from '../../src/core/keyring.ts';
import { createFileUrlSigner } from '../../src/gateway/files.ts';
import { createRequestScope } from '../../src/gateway/middleware/memory.ts';
import { createExpiringBlobPrefix, storeFile } from '../../src/pipeline/files.ts';
import { startLeafmill, waitUntil } from '../support/leafmill.ts';
import { fillAccountShare } from '../support/memory.ts';
import { buildArticleHtml, sampleText, startSite } from '../support/site.ts';

const largeText = `${sampleText}\n`.repeat(7000).trim();
const textHeaders = { 'content-type': 'text/plain' };

test("an account's large bodies wait for the budget, while small pages and other accounts proceed", async () => {
  await using site = await startSite({
    '/small': buildArticleHtml('Small'),
    '/declared': { headers: { ...textHeaders, 'content-length': largeText.length }, body: largeText },
    '/chunked': { headers: textHeaders, body: largeText },
    '/gzip': { headers: { ...textHeaders, 'content-encoding': 'gzip' }, body: gzipSync(largeText) },
  });
  await using leafmill = await startLeafmill();
  const [user, otherUser] = await Promise.all([leafmill.createUser(), leafmill.createUser()]);
  const { id } = await user.runJob('batch', { urls: [`${site.origin}/chunked`] });
  await waitUntil(() => budget.usedBytes === 0);
  const getContent = async (response) => (await response).body.content;
  const getFirstResult = async (job) => (await job).results[0].content;
  const form = new FormData();
  form.set('file', new File([largeText], 'ledger.txt'));
  const callFirecrawl = async (path, init) =>
    (await fetch(`${leafmill.origin}/v2${path}`, { headers: { authorization: `Bearer ${user.key}` }, ...init })).json();

  using scopes = await fillAccountShare(user.name);
  const contents = [
    ...['/declared', '/chunked', '/gzip'].map((path) => getContent(user.read(site.origin + path))),
    getContent(user.call('POST', '/parse', undefined, { body: largeText, headers: textHeaders })),
    callFirecrawl('/parse', { method: 'POST', body: form }).then(({ data }) => data.markdown),
    callFirecrawl(`/batch/scrape/${id}`).then(({ data }) => data[0].markdown),
    getFirstResult(user.waitForJob(id)),
    getFirstResult(user.runJob('batch', { urls: [`${site.origin}/gzip`] })),
  ];
  await waitUntil(() => budget.waiterCount === contents.length);
  assert.equal((await user.read(`${site.origin}/small`)).status, 200);
  const expectedContent = await getContent(otherUser.read(`${site.origin}/chunked`));
  assert.ok(expectedContent.length >= largeText.length);
  assert.equal(budget.waiterCount, contents.length);

  scopes.dispose();
  assert.deepEqual(
    (await Promise.all(contents)).map((content) => content === expectedContent),
    contents.map(() => true),
  );
  await waitUntil(() => budget.usedBytes === 0);
});

test('a read that times out while it waits for the budget is overloaded, and free', async () => {
  await using site = await startSite({ '/large': { headers: textHeaders, body: largeText } });
  await using leafmill = await startLeafmill();
  const user = await leafmill.createUser({ credits: 5 });
  using _scopes = await fillAccountShare(user.name);
  // On a loaded machine, the timeout can expire before the wait starts.
  const { body } = await waitUntil(async () => {
    const response = await user.read(`${site.origin}/large`, { timeout: 1 });
    return response.status !== 504 && response;
  });
  assert.equal(body.error.code, 'overloaded');
  assert.match(body.error.message, /memory budget/);
  assert.equal(budget.waiterCount, 0);
});

test("a file download waits for its own account's budget, and leaves the queue if its client disconnects", async () => {
  await using leafmill = await startLeafmill();
  const bytes = Buffer.alloc(2_000_000, 'file');
  const signFileUrl = createFileUrlSigner(new Keyring(await leafmill.store.getSecret()), leafmill.origin);
  const [path, otherPath] = await Promise.all(
    ['ann', 'bob'].map((account) => storeFile(leafmill.store.blobs, createExpiringBlobPrefix(account), bytes, account)),
  );
  const url = signFileUrl(path);
  using scopes = await fillAccountShare(`/files/${path.split('/')[0]}`);
  const response = fetch(url);
  const abandonedRequest = request(url).on('error', () => {});
  abandonedRequest.end();
  await waitUntil(() => budget.waiterCount === 2);
  abandonedRequest.destroy();
  await waitUntil(() => budget.waiterCount === 1);
  assert.ok(bytes.equals(await (await fetch(signFileUrl(otherPath))).bytes()));

  scopes.dispose();
  assert.ok(bytes.equals(await (await response).bytes()));
  await waitUntil(() => budget.usedBytes === 0);
});

test('an unread response is counted, and is aborted only once its client stops reading', async () => {
  const { promise, resolve } = Promise.withResolvers();
  await using site = await startSite({
    '/'(req, res) {
      resolve({ scope: createRequestScope(req, res, 'acme'), socket: req.socket });
      res.end(Buffer.alloc(60_000_000));
    },
  });
  const [response] = await once(request(site.origin).end(), 'response');
  response.on('error', () => {});
  const { scope, socket } = await promise;
  assert.ok(scope.byteCount >= 60_000_000);

  scope.abortSlowTransfers(1_000_000);
  for (let byteCount = 0; byteCount < 25_000_000;) {
    const chunk = response.read();
    if (chunk) byteCount += chunk.length;
    else await once(response, 'readable');
  }
  scope.abortSlowTransfers(1_000_000);
  assert.equal(socket.destroyed, false);
  await waitUntil(() => {
    scope.abortSlowTransfers(1_000_000);
    return budget.usedBytes === 0;
  });
  assert.equal(socket.destroyed, true);
});
