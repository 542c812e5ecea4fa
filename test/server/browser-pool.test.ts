import assert from 'node:assert/strict';
import { test } from 'node:test';
import { defaultReadOptions } from '../../src/core/options.ts';
import { readSettings } from '../../src/core/settings.ts';
import { extractBytes } from '../../src/extract/extract.ts';
import { ReadService } from '../../src/pipeline/read-service.ts';
import { RenderWorker } from '../../src/pipeline/render-worker.ts';
import { createServices } from '../../src/server/services.ts';
import { addAccount, getLedger } from '../store/fixture.ts';
import { startLeafmill, testEnv, waitUntil } from '../support/leafmill.ts';
import { buildAppShellHtml, sampleText, startSite } from '../support/site.ts';
import { errorOnlyLogger, storeFactories } from '../support/stores.ts';

const appHtml = buildAppShellHtml(`fetch('/data').then(() => (app.innerHTML = '<p>${sampleText}</p>'))`);

for (const [storeName, openStore] of Object.entries(storeFactories)) {
  test(`50 pages are each rendered and charged once while Chromium is replaced every 10, on ${storeName}`, async () => {
    let renderCount = 0;
    await using site = await startSite({
      '/app': appHtml,
      '/data': (_request, response) => void response.end(String(++renderCount)),
    });
    const env = { LEAFMILL_BROWSER_MAX_PAGES: '10' };
    await using leafmill = await startLeafmill({ store: storeName, browser: true, env });
    const user = await leafmill.createUser({ credits: 200, concurrency: 4 });
    const urls = Array.from({ length: 50 }, (_, index) => `${site.origin}/app?${index}`);
    const { results } = await user.runJob('batch', { urls });
    assert.deepEqual(results.map(({ url }) => url).sort(), urls.toSorted());
    assert.equal(renderCount, 50);
    assert.partialDeepStrictEqual(await getLedger(leafmill.store, user.name), { spent: 100, held: 0 });
    const metricsText = await (await fetch(`${leafmill.origin}/metrics`)).text();
    assert.match(metricsText, /^leafmill_browser_retirements_total\{reason="max_pages"\} 5$/m);
    assert.match(metricsText, /^leafmill_browser_restarts_total 0$/m);
    assert.match(metricsText, /^leafmill_browser_desired_concurrency 3$/m);
  });

  test(`a render fails after 3 browser failures, and low memory is not counted, on ${storeName}`, async () => {
    await using site = await startSite({ '/app': appHtml });
    await using store = await openStore();
    await addAccount(store, 'a');
    const htmlExtractor = { extract: extractBytes, async close() {} };
    await using services = await createServices(readSettings(testEnv), { store, htmlExtractor, log: errorOnlyLogger });
    const context = { caller: { account: 'a', keyId: 'k' }, signal: new AbortController().signal };
    const resultPromise = new ReadService(services).readPage(context, `${site.origin}/app`, defaultReadOptions);
    const worker = new RenderWorker(services);
    for (const reason of [...Array(4).fill('low_memory'), ...Array(3).fill('browser_failure')]) {
      (await waitUntil(() => worker.claimRender(4))).release(reason);
    }
    assert.match((await resultPromise).failure.message, /crashed or hung in all 3 attempts/);
    await worker.drain();
    assert.partialDeepStrictEqual(await getLedger(store, 'a'), { spent: 0, held: 0 });
  });
}
