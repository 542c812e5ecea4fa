import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { finishRendersWith } from '../../src/browser/render-source.ts';
import { createServices } from '../../src/server/services.ts';
import { defaultReadOptions } from '../../src/core/options.ts';
import { readSettings } from '../../src/core/settings.ts';
import { extractBytes } from '../../src/extract/extract.ts';
import { JobService } from '../../src/jobs/job-service.ts';
import { defaultPaging, hasEnded, readResults } from '../../src/jobs/results.ts';
import { defaultSiteRules } from '../../src/jobs/spec.ts';
import { startJobWorker } from '../../src/jobs/job-worker.ts';
import { ReadService } from '../../src/pipeline/read-service.ts';
import { RenderWorker } from '../../src/pipeline/render-worker.ts';
import { type Store, StoreUnavailableError } from '../../src/store/store.ts';
import { addAccount, getLedger } from '../store/fixture.ts';
import { testEnv, waitUntil } from '../support/leafmill.ts';
import { buildArticleHtml, buildAppShellHtml, startSite } from '../support/site.ts';
import { errorOnlyLogger, storeFactories } from '../support/stores.ts';

const site = await startSite({
  '/': buildArticleHtml(
    'Home',
    '<a href="app">App</a> <a href="moved">Moved</a> <a href="a">A</a> <a href="gone">Gone</a>',
  ),
  '/app': buildAppShellHtml('app.textContent = "Drawn"'),
  '/moved': { status: 301, headers: { location: '/a' } },
  '/a': buildArticleHtml('A'),
  '/listed': buildArticleHtml('Listed'),
  '/sitemap.xml': '<urlset><url><loc>/listed</loc></url></urlset>',
});
after(() => site.close());

/** Returns `store` with each call of a read wrapped in `interceptor(call, methodName)`. `tokens` lists the requested leases. */
function interceptStoreCalls(store: Store, interceptor) {
  const tokens = [];
  const wrapInterface = (interfaceName) => {
    const wrapped = Object.entries(store[interfaceName]).map(([name, method]) => [
      name,
      (...args) => {
        if (['claimTask', 'claimRender', 'admitTask'].includes(name)) tokens.push(args[0].token ?? args[0]);
        return interceptor(() => method(...args), name);
      },
    ]);
    return [interfaceName, Object.fromEntries(wrapped)];
  };
  return { ...store, tokens, ...Object.fromEntries(['tasks', 'renders', 'jobs', 'blobs'].map(wrapInterface)) };
}

/** Starts a job worker and a render worker on `store`. A fixed page replaces the browser. */
async function startProcess(store) {
  const htmlExtractor = { extract: extractBytes, async close() {} };
  const services = await createServices(readSettings(testEnv), { store, htmlExtractor, log: errorOnlyLogger });
  const renderWorker = new RenderWorker(services);
  const html = buildArticleHtml('Drawn');
  const subscription = finishRendersWith(renderWorker, ({ document }) => ({
    ok: true,
    url: document.url,
    status: 200,
    html,
  }));
  const workers = [startJobWorker(services, 1), renderWorker];
  const drain = () => {
    subscription[Symbol.dispose]();
    return Promise.all(workers.map((worker) => worker.drain()));
  };
  return {
    ...services,
    drain,
    [Symbol.asyncDispose]: () => drain().then(services[Symbol.asyncDispose]),
    dispose: services[Symbol.asyncDispose],
  };
}

async function startCrawl(services, account) {
  const plan = { kind: 'crawl', url: site.origin, rules: defaultSiteRules, maxPages: 99 };
  return (await new JobService(services).createJob({ account, keyId: 'k' }, { plan, options: defaultReadOptions })).id;
}

async function assertExactResults(store: Store, account, id) {
  const job = await waitUntil(() => store.jobs.getJob(id).then((storedJob) => hasEnded(storedJob) && storedJob));
  const { results } = await readResults(store, job, defaultPaging);
  const summaries = results.map(({ page, failure, credits }) => `${page?.content.title ?? failure.code} ${credits}`);
  assert.deepEqual(summaries.sort(), ['A 1', 'Drawn 2', 'Home 1', 'Listed 1', 'fetch_failed 0']);
  assert.deepEqual(await getLedger(store, account), { available: 95, held: 0, spent: 5, running: 0 });
}

for (const [name, openStore] of Object.entries(storeFactories)) {
  test(`a crash after any store call loses and duplicates nothing, on ${name}`, async () => {
    await using store = await openStore();
    let hasCrashed = true;
    let crashCallIndex = 0;
    while (hasCrashed) {
      const account = `account ${++crashCallIndex}`;
      await addAccount(store, account);
      let callCount = 0;
      hasCrashed = false;
      const crashingStore = interceptStoreCalls(store, async (call) => {
        const response = hasCrashed || (await call());
        const isIdle = response?.idleMs !== undefined;
        hasCrashed ||= !isIdle && ++callCount === crashCallIndex;
        return hasCrashed ? new Promise(() => {}) : response;
      });
      const firstProcess = await startProcess(crashingStore);
      const id = await startCrawl({ ...firstProcess, store }, account);
      await waitUntil(async () => hasCrashed || hasEnded(await store.jobs.getJob(id)));
      // A process that has crashed never finishes its drain.
      await Promise.race([firstProcess.drain(), waitUntil(() => hasCrashed, 'a crash', 100).catch(() => {})]);
      await firstProcess.dispose();
      await store.tasks.renewLeases(crashingStore.tokens, -1);
      await store.tasks.reapLeases();
      await using _secondProcess = await startProcess(store);
      await assertExactResults(store, account, id);
    }
    assert.ok(crashCallIndex > 40, `only ${crashCallIndex} calls`);
  });

  const faults = {
    'every call is made twice': () => (call) => call().then(call),
    'the response to every seventh call is lost': () => {
      let callCount = 0;
      return async (call) => {
        const response = await call();
        // A page that gets a fault on every attempt would never finish.
        if (callCount++ < 150 && callCount % 7 === 0) throw new StoreUnavailableError('No response.');
        return response;
      };
    },
  };
  for (const [fault, interceptor] of Object.entries(faults)) {
    test(`a crawl is exact when ${fault}, on ${name}`, async () => {
      await using store = await openStore();
      await addAccount(store, 'a');
      await using services = await startProcess(interceptStoreCalls(store, interceptor()));
      await assertExactResults(store, 'a', await startCrawl({ ...services, store }, 'a'));
    });
  }

  test(`a single read is charged only if it succeeds, whichever store response is failingMethod, on ${name}`, async () => {
    await using store = await openStore();
    await using _browser = await startProcess(store);
    for (const failingMethod of [
      'admitTask',
      'acquireHostSlot',
      'enqueueRender',
      'getRenderResponse',
      'completeTask',
    ]) {
      await addAccount(store, failingMethod);
      let callCount = 0;
      const flakyStore = interceptStoreCalls(store, async (call, method) => {
        const response = await call();
        if (method === failingMethod && callCount++ === 0) throw new StoreUnavailableError('No response.');
        return response;
      });
      await using services = await startProcess(flakyStore);
      const context = { caller: { account: failingMethod, keyId: 'k' }, signal: new AbortController().signal };
      const result = await new ReadService(services).readPage(context, `${site.origin}/app`, {
        ...defaultReadOptions,
        storeInCache: false,
      });
      assert.equal(result.failure?.code, failingMethod === 'completeTask' ? undefined : 'overloaded');
      await waitUntil(async () => (await getLedger(store, failingMethod)).running === 0);
      assert.partialDeepStrictEqual(await getLedger(store, failingMethod), { held: 0, spent: result.credits ?? 0 });
    }
  });
}
