import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { createReaderClient, waitUntil } from '../support/leafmill.ts';
import { createAccount, startRole } from '../support/processes.ts';
import { startRedis } from '../support/redis.ts';
import { buildArticleHtml, sampleText, buildAppShellHtml, startSite } from '../support/site.ts';

const redis = await startRedis('--appendonly', 'yes');
const env = { REDIS_URL: redis.url, LEAFMILL_HOST_CONCURRENCY: '4', LEAFMILL_THREADS: '1', LEAFMILL_SECRET: 'shared' };
const roles = [['gateway'], ['worker', 'browser'], ...Array.from({ length: 3 }, () => ['worker', 'static'])];
const processes = await Promise.all(roles.map((args) => startRole(args, env)));
const [gateway] = processes;
after(() => Promise.all(processes.map((role) => role.stop())).then(redis.close));

const createClient = async (name, limits) => createReaderClient(gateway.origin, await createAccount(env, name, limits));
const [firstClient, secondClient] = [await createClient('first'), await createClient('second')];
const buildUrls = (site, count, path = '') =>
  Array.from({ length: count }, (_, index) => `${site.origin}/${path}${index}`);
const getPageRequestTimes = (site) => site.requests.filter(({ url }) => url !== '/robots.txt').map(({ at }) => at);

/** Starts a site that records its maximum number of concurrent page requests in `peakConcurrency`. */
async function startCountingSite(delayMs) {
  let activeCount = 0;
  const site = await startSite({
    '/robots.txt': '',
    '*': (req, res) => {
      activeCount++;
      site.peakConcurrency = Math.max(site.peakConcurrency ?? 0, activeCount);
      setTimeout(() => {
        activeCount--;
        res.end(buildArticleHtml(req.url));
      }, delayMs);
    },
  });
  return site;
}

test('a gateway delegates rendering to a browser worker', async () => {
  await using site = await startSite({ '/': buildAppShellHtml(`app.innerHTML = '<p>${sampleText}</p>'`) });
  assert.partialDeepStrictEqual((await firstClient.read(site.origin)).body, {
    content: sampleText,
    rendered: true,
    credits: 2,
  });
  for (const { origin } of processes) {
    for (const path of ['/healthz', '/readyz', '/metrics']) assert.equal((await fetch(origin + path)).status, 200);
  }
});

test('the host concurrency limit applies across workers, accounts and single reads', async () => {
  await using site = await startCountingSite(60);
  const jobs = [firstClient, secondClient].map((client) => client.runJob('batch', { urls: buildUrls(site, 40) }));
  const reads = await Promise.all(buildUrls(site, 8, 'single').map((url) => firstClient.read(url)));
  assert.deepEqual(new Set(reads.map(({ status }) => status)), new Set([200]));
  assert.deepEqual(
    (await Promise.all(jobs)).map(({ completed }) => completed),
    [40, 40],
  );
  // The last slot goes only to an account that has none.
  assert.ok([3, 4].includes(site.peakConcurrency), `${site.peakConcurrency}`);
});

test('Crawl-delay applies across workers, including after a redirect from another host', async () => {
  await using site = await startSite({
    '/robots.txt': 'User-agent: *\nCrawl-delay: 0.3',
    '*': buildArticleHtml('Page'),
  });
  await using redirectSite = await startSite({
    '/robots.txt': '',
    '*': (req, res) => res.writeHead(302, { location: site.origin + req.url }).end(),
  });
  const [job] = await Promise.all([
    firstClient.runJob('batch', { urls: [...buildUrls(site, 5), ...buildUrls(redirectSite, 3)] }),
    secondClient.read(site.origin),
  ]);
  const requestTimes = getPageRequestTimes(site);
  assert.deepEqual([job.completed, requestTimes.length], [8, 9]);
  for (let index = 1; index < requestTimes.length; index++)
    assert.ok(requestTimes[index] - requestTimes[index - 1] >= 299, `${requestTimes.join(' ')}`);
});

test("Retry-After delays the account's other requests to the host", async () => {
  await using site = await startSite({
    '/busy': { status: 429, headers: { 'retry-after': '2' } },
    '/0': buildArticleHtml('Page'),
  });
  const { body, headers } = await firstClient.read(`${site.origin}/busy`);
  assert.deepEqual([body.error.code, headers.get('retry-after')], ['target_refused', '2']);
  assert.equal((await firstClient.runJob('batch', { urls: buildUrls(site, 1) })).completed, 1);
  const [rejectedAt, nextRequestAt] = getPageRequestTimes(site);
  assert.ok(nextRequestAt - rejectedAt >= 1999);
});

test('an unresponsive host blocks neither the other hosts of its job nor another account', async () => {
  await using slowSite = await startSite({ '/robots.txt': '', '*': { delayMs: 100_000 } });
  await using fastSite = await startCountingSite(0);
  const limitedClient = await createClient('narrow', { concurrency: 3 });
  const id = await limitedClient.startJob('batch', {
    urls: [...buildUrls(slowSite, 50), ...buildUrls(fastSite, 30)],
    timeout: 60,
  });
  await waitUntil(async () => (await limitedClient.getJobStatus(id)).completed === 30, 'the fast host', 50_000);
  assert.equal((await secondClient.runJob('batch', { urls: buildUrls(fastSite, 10) })).completed, 10);
  await limitedClient.call('DELETE', `/jobs/${id}`);
});

test('during a Redis outage requests fail with overloaded, and the service recovers automatically', async () => {
  await using site = await startCountingSite(20);
  const initialCredits = (await firstClient.getAccount()).credits;
  const id = await firstClient.startJob('batch', { urls: buildUrls(site, 100) });
  await waitUntil(() => site.requests.length > 20);
  await redis.kill();
  const { status, body, headers } = await firstClient.read(site.origin);
  assert.deepEqual([status, body.error.code, headers.get('retry-after')], [503, 'overloaded', '1']);
  assert.equal((await fetch(`${gateway.origin}/readyz`)).status, 503);
  assert.equal((await fetch(`${gateway.origin}/metrics`)).status, 200);

  await redis.start();
  await waitUntil(async () => (await fetch(`${gateway.origin}/readyz`)).ok);
  const { results } = await firstClient.waitForJob(id);
  assert.deepEqual(results.map(({ url }) => url).sort(), buildUrls(site, 100).sort());
  assert.partialDeepStrictEqual(await firstClient.getAccount(), { credits: initialCredits - 100, held: 0 });
});
