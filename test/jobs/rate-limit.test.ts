import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { HostThrottle } from '../../src/jobs/host-throttle.ts';
import { startLeafmill, waitUntil } from '../support/leafmill.ts';
import { startSite } from '../support/site.ts';
import { buildLinkPage, createList } from './fixture.ts';

const leafmill = await startLeafmill();
const user = await leafmill.createUser();
after(() => leafmill.close());

const rateLimits = {
  'with Retry-After': [{ 'retry-after': '1' }],
  'without Retry-After': [{}],
  "for the caller's credentials": [{}, { authorization: 'Bearer a' }],
};
for (const [name, [responseHeaders, headers]] of Object.entries(rateLimits)) {
  test(`a crawl slows down and reads every page after HTTP 429 ${name}`, async () => {
    let requestCount = 0;
    let blockedUntil = 0;
    await using site = await startSite({
      '/robots.txt': '',
      '/': buildLinkPage('Home', ...createList(20, (index) => `/p${index}`)),
      '*': (req, res) => {
        if (++requestCount === 6) blockedUntil = Date.now() + 900;
        if (requestCount === 6 || Date.now() < blockedUntil) return res.writeHead(429, responseHeaders).end();
        res.end(buildLinkPage(req.url));
      },
    });
    const job = await user.runJob('crawl', { url: site.origin, sitemap: 'skip', headers });
    assert.partialDeepStrictEqual(job, { completed: 21, failed: 0, credits: 21 });
  });
}

const refusals = {
  'HTTP 401': { status: 401 },
  'HTTP 403': { status: 403 },
  'a challenge with HTTP 429': { status: 429, headers: { 'x-vercel-mitigated': 'challenge' } },
  'HTTP 429 with a Retry-After of an hour': { status: 429, headers: { 'retry-after': '3600' } },
};
for (const [name, route] of Object.entries(refusals)) {
  test(`a job does not retry ${name}`, async () => {
    await using site = await startSite({ '/a': route });
    const { results } = await user.runJob('batch', { urls: [`${site.origin}/a`] });
    assert.deepEqual([results[0].error.code, site.countRequests('/a')], ['target_refused', 1]);
  });
}

test('a single read does not retry HTTP 429', async () => {
  await using site = await startSite({ '/a': { status: 429 } });
  const { body } = await user.read(`${site.origin}/a`);
  assert.deepEqual([body.error.code, site.countRequests('/a')], ['target_refused', 1]);
});

test('the throttle doubles its backoff until the host has refused every request for 63 s', () => {
  const throttle = new HostThrottle();
  const backoffs = createList(7, (index) => throttle.recordRateLimit('job', 'host', index, index));
  assert.deepEqual(backoffs, [1000, 2000, 4000, 8000, 16_000, 32_000, undefined]);
  throttle.recordSuccess('job', 'host');
  assert.equal(throttle.recordRateLimit('job', 'host', 8, 8), 1000);
});

test('the throttle spaces the requests of one job to one host', () => {
  const throttle = new HostThrottle();
  throttle.recordRateLimit('job', 'host', 0, 0);
  assert.deepEqual(
    [400, 1000, 1040, 1100].map((now) => throttle.reserveRequest('job', 'host', now)),
    [600, 0, 60, 0],
  );
  assert.deepEqual([throttle.reserveRequest('job', 'other', 0), throttle.reserveRequest('other', 'host', 0)], [0, 0]);
});

for (const store of ['sqlite', 'redis']) {
  test(`a crawl's delay holds no slot and ends with its cancellation (${store})`, async () => {
    await using service = await startLeafmill({ store, env: { LEAFMILL_HOST_CONCURRENCY: '1' } });
    const client = await service.createUser({ concurrency: 1 });
    await using site = await startSite({ '/': buildLinkPage('Home', '/a', '/b'), '*': buildLinkPage('Page') });
    const id = await client.startJob('crawl', { url: site.origin, sitemap: 'skip', delay: 60 });
    await waitUntil(async () => (await client.getJobStatus(id)).completed > 0);
    assert.equal((await client.read(`${site.origin}/single`)).status, 200);
    assert.partialDeepStrictEqual((await client.call('DELETE', `/jobs/${id}`)).body, { completed: 1, not_read: 2 });
    assert.equal(site.countRequests('/a'), 0);
  });
}

test('a crawl with a delay continues after it', async () => {
  await using site = await startSite({ '/': buildLinkPage('Home', '/a'), '/a': buildLinkPage('A') });
  assert.equal((await user.runJob('crawl', { url: site.origin, sitemap: 'skip', delay: 0.3 })).completed, 2);
  const [first, second] = site.requests.slice(-2);
  assert.ok(second.at - first.at >= 290);
});
