import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { describe, test } from 'node:test';
import { adminToken, createAdminClient } from '../gateway/admin-client.ts';
import { startLeafmill, waitUntil } from '../support/leafmill.ts';
import { buildAppShellHtml, buildArticleHtml, sampleText, startSite } from '../support/site.ts';
import { storeFactories } from '../support/stores.ts';

const buildUrls = (site, path, count) => Array.from({ length: count }, (_, index) => `${site.origin}${path}?${index}`);
const countRequests = (site, path) => site.requests.filter(({ url }) => url.startsWith(path)).length;
const serveRandomPage = (_req, res) =>
  res.end(buildArticleHtml('Random', `<p>${randomBytes(3000).toString('base64').replaceAll(/.{20}/g, '$& ')}</p>`));

for (const store of Object.keys(storeFactories)) {
  /** Starts a service with two accounts, and a site that serves an article at every path outside `routes`. */
  async function startFixture(routes, options = {}) {
    const stack = new AsyncDisposableStack();
    const service = stack.use(await startLeafmill({ store, ...options }));
    const site = stack.use(await startSite({ '/robots.txt': '', '*': buildArticleHtml('Page'), ...routes }));
    const [heavyUser, otherUser] = [await service.createUser(), await service.createUser()];
    return { service, site, heavyUser, otherUser, [Symbol.asyncDispose]: () => stack.disposeAsync() };
  }

  describe(`account isolation on ${store}`, () => {
    test("renders that hang leave a tab for another account's read", async () => {
      const routes = {
        '/hang': buildAppShellHtml("fetch('/started')"),
        '/app': buildAppShellHtml(`app.innerHTML = '<p>${sampleText}</p>'`),
      };
      await using fixture = await startFixture(routes, { browser: true, env: { LEAFMILL_TABS: '2' } });
      const { site, heavyUser, otherUser } = fixture;
      const id = await heavyUser.startJob('batch', {
        urls: buildUrls(site, '/hang', 4),
        wait_for: '#never',
        timeout: 60,
      });
      await waitUntil(() => countRequests(site, '/started') > 0);
      const { body } = await otherUser.read(`${site.origin}/app`, { timeout: 60 });
      const startedCount = countRequests(site, '/started');
      await heavyUser.call('DELETE', `/jobs/${id}`);
      assert.partialDeepStrictEqual(body, { content: sampleText, rendered: true });
      assert.equal(startedCount, 1);
    });

    test("fetches that hang leave a host slot for another account's read and job", async () => {
      await using fixture = await startFixture({ '/hang': () => {} });
      const { site, heavyUser, otherUser } = fixture;
      const id = await heavyUser.startJob('batch', { urls: buildUrls(site, '/hang', 20), timeout: 60 });
      await waitUntil(() => countRequests(site, '/hang') >= 7);
      assert.equal((await otherUser.read(site.origin)).status, 200);
      assert.equal((await otherUser.runJob('batch', { urls: buildUrls(site, '/page', 3) })).completed, 3);
      assert.equal(countRequests(site, '/hang'), 7);
      await heavyUser.call('DELETE', `/jobs/${id}`);
    });

    for (const status of [429, 503]) {
      test(`Retry-After on a ${status} pauses only the account that received it`, async () => {
        await using fixture = await startFixture({ '/limited': { status, headers: { 'retry-after': '3600' } } });
        const { site, heavyUser, otherUser } = fixture;
        await heavyUser.read(`${site.origin}/limited?api_key=secret`);
        assert.match((await heavyUser.read(site.origin)).body.error.message, /Retry-After requires \d+ more seconds/);
        assert.equal((await otherUser.read(site.origin)).status, 200);
        assert.equal((await otherUser.runJob('batch', { urls: buildUrls(site, '/page', 2) })).completed, 2);
      });
    }

    test('an account at its queue quota gets an error that names it, and another account can still queue', async () => {
      const budgets = { blobBytes: 2 ** 20, cacheBytes: 0, queueBytes: 100_000 };
      await using fixture = await startFixture({ '/hang': () => {} }, { budgets });
      const { site, heavyUser, otherUser } = fixture;
      const id = await heavyUser.startJob('batch', { urls: buildUrls(site, '/hang', 240), timeout: 60 });
      const { status, body } = await heavyUser.call('POST', '/batch', { urls: buildUrls(site, '/hang', 30) });
      assert.equal(status, 429);
      assert.match(body.error.message, /queue quota.*LEAFMILL_QUEUE_MB.* 93750 bytes/);
      const { queue } = (await heavyUser.getAccount()).quotas;
      assert.ok(queue.used_bytes > 80_000 && queue.limit_bytes === 93_750, JSON.stringify(queue));
      assert.equal((await otherUser.runJob('batch', { urls: buildUrls(site, '/page', 5) })).completed, 5);
      await heavyUser.call('DELETE', `/jobs/${id}`);
    });

    test("an account that fills its storage quota does not fail another account's running job", async () => {
      const heldResponse = Promise.withResolvers();
      const routes = { '/random': serveRandomPage, '/held': (_req, res) => heldResponse.resolve(res) };
      await using fixture = await startFixture(routes, { budgets: { blobBytes: 100_000, cacheBytes: 0 } });
      const { site, heavyUser, otherUser } = fixture;
      const id = await otherUser.startJob('batch', { urls: [`${site.origin}/held`], timeout: 60 });
      const heavyJob = await heavyUser.runJob('batch', { urls: buildUrls(site, '/random', 60) });
      assert.partialDeepStrictEqual(heavyJob, { status: 'failed', reason: 'storage_full' });
      assert.ok((await heavyUser.getAccount()).quotas.storage.used_bytes > 89_000);
      const { body } = await heavyUser.call('POST', '/batch', { urls: [site.origin] });
      assert.match(body.error.message, /storage quota.*LEAFMILL_STORAGE_MB/);

      serveRandomPage(undefined, await heldResponse.promise);
      assert.partialDeepStrictEqual(await otherUser.waitForJob(id), { status: 'completed', completed: 1 });
    });

    test("the admin API shows an account's quotas, and revoking a key can cancel its jobs", async () => {
      await using fixture = await startFixture({ '/hang': () => {} }, { env: { LEAFMILL_ADMIN_TOKEN: adminToken } });
      const { service, site, heavyUser } = fixture;
      const callAdminApi = createAdminClient(service.origin);
      const id = await heavyUser.startJob('batch', { urls: buildUrls(site, '/hang', 2), timeout: 60 });
      const { body } = await callAdminApi('GET', `/accounts/${heavyUser.name}`);
      assert.ok(body.quotas.queue.used_bytes > 600);
      await callAdminApi('DELETE', `/accounts/${heavyUser.name}/keys/${body.keys[0].id}?cancel_jobs=true`);
      assert.equal((await service.store.jobs.getJob(id)).status, 'cancelled');
    });

    test('a document that exceeds the render queue quota fails without a charge', async () => {
      const routes = { '/app': buildAppShellHtml(`/* ${randomBytes(3000).toString('hex')} */`) };
      await using fixture = await startFixture(routes, { budgets: { blobBytes: 0, cacheBytes: 0, renderBytes: 2000 } });
      const { body } = await fixture.heavyUser.read(`${fixture.site.origin}/app`, { wait_for: 'p' });
      assert.match(body.error.message, /render queue quota \(LEAFMILL_RENDER_QUEUE_MB\)/);
      assert.partialDeepStrictEqual(await fixture.heavyUser.getAccount(), { held: 0, spent: 0 });
    });
  });
}
