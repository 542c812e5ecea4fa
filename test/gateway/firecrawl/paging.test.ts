import assert from 'node:assert/strict';
import { once } from 'node:events';
import { request } from 'node:http';
import { createServer } from 'node:https';
import { test } from 'node:test';
import { getCACertificates, setDefaultCACertificates } from 'node:tls';
import { generate } from 'selfsigned';
import { startLeafmill, waitUntil } from '../../support/leafmill.ts';
import { startSite } from '../../support/site.ts';
import { createClients, createDeferredRoute, getSourceUrls } from './fixture.ts';

/** Starts a TLS-terminating proxy for `origin` that sets `X-Forwarded-*`. Adds its certificate to the default CAs. */
async function startTlsProxy(origin) {
  const extensions = [{ name: 'subjectAltName', altNames: [{ type: 7, ip: '127.0.0.1' }] }];
  const pems = await generate([{ name: 'commonName', value: 'proxy' }], {
    keyType: 'ec',
    algorithm: 'sha256',
    extensions,
  });
  setDefaultCACertificates([...getCACertificates(), pems.cert]);
  const server = createServer({ key: pems.private, cert: pems.cert }, (req, res) => {
    const forwardedHeaders = {
      host: new URL(origin).host,
      'x-forwarded-host': req.headers.host,
      'x-forwarded-proto': 'https',
    };
    const upstream = request(origin + req.url, {
      method: req.method,
      headers: { ...req.headers, ...forwardedHeaders },
    });
    req
      .pipe(upstream)
      .on('response', (response) => response.pipe(res.writeHead(response.statusCode, response.headers)));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    origin: `https://127.0.0.1:${server.address().port}`,
    [Symbol.dispose]: () => server.close().closeAllConnections(),
  };
}

test('results over 10 MB are paginated with next behind a TLS proxy, during and after the batch', async () => {
  await using leafmill = await startLeafmill();
  using proxy = await startTlsProxy(leafmill.origin);
  const serveLargeText = (req, res) =>
    res
      .writeHead(200, { 'content-type': 'text/plain; charset=utf-8' })
      .end(`${req.url} ${'Mühle mahlt. '.repeat(30_000)}`);
  const deferredRoute = createDeferredRoute(serveLargeText);
  await using site = await startSite({ '/big': serveLargeText, '/held': deferredRoute.route });
  const { sdk, sendRequest } = createClients(proxy.origin, (await leafmill.createUser()).key);
  const buildUrls = (path, length) => Array.from({ length }, (_, index) => `${site.origin}${path}?n=${index}`);
  const [immediateUrls, deferredUrls] = [buildUrls('/big', 55), buildUrls('/held', 5)];
  const { id, url } = await sdk.startBatchScrape([
    ...immediateUrls.slice(0, 20),
    ...buildUrls('/gone', 5),
    ...immediateUrls.slice(20),
    ...deferredUrls,
  ]);

  async function fetchAllPages(firstUrl) {
    const result = { data: [], pageCount: 0 };
    for (let next = firstUrl; next; result.pageCount++) {
      assert.ok(next.startsWith(`${proxy.origin}/v2/batch/scrape/${id}`), next);
      const { body, byteCount } = await sendRequest('GET', next);
      assert.ok(byteCount <= 10_000_000);
      result.data.push(...body.data);
      result.lastUrl = next;
      next = body.next;
    }
    return result;
  }
  const waitForJobState = (predicate) => waitUntil(async () => predicate(await leafmill.store.jobs.getJob(id)));

  const partialUrls = getSourceUrls((await sdk.getBatchScrapeStatus(id)).data);
  assert.equal(new Set(partialUrls).size, partialUrls.length);
  await waitForJobState((job) => job.completed === 55);
  const runningResult = await fetchAllPages(url);
  assert.deepEqual([getSourceUrls(runningResult.data), runningResult.pageCount], [immediateUrls.toSorted(), 4]);
  assert.deepEqual(getSourceUrls((await sdk.getBatchScrapeStatus(id)).data), immediateUrls.toSorted());

  deferredRoute.release();
  await waitForJobState((job) => job.status === 'completed');
  assert.deepEqual(getSourceUrls((await fetchAllPages(runningResult.lastUrl)).data), deferredUrls.toSorted());
  const job = await sdk.getBatchScrapeStatus(id);
  assert.deepEqual(getSourceUrls(job.data), [...immediateUrls, ...deferredUrls].toSorted());
  assert.ok(job.data.every(({ markdown }) => markdown.length > 389_000));
  assert.equal((await fetchAllPages(url)).pageCount, 3);
});

test('documents are returned after more than one page of consecutive failures', async () => {
  await using leafmill = await startLeafmill();
  await using site = await startSite({
    '/last': { headers: { 'content-type': 'text/plain' }, body: 'The last sack.' },
  });
  const { sdk, sendRequest } = createClients(leafmill.origin, (await leafmill.createUser()).key);
  const missingUrls = Array.from({ length: 520 }, (_, index) => `${site.origin}/gone/${index}`);
  const { id } = await sdk.batchScrape([...missingUrls, `${site.origin}/last`], { pollInterval: 1 });
  const { body } = await sendRequest('GET', `/v2/batch/scrape/${id}?cursor=1`);
  assert.deepEqual([body.data.length, body.next], [1, undefined]);
  assert.equal((await sdk.getBatchScrapeErrors(id)).errors.length, 520);
});
