import assert from 'node:assert/strict';
import { test } from 'node:test';
import { readSettings } from '../../src/core/settings.ts';
import { startService } from '../../src/server/roles.ts';
import { startLeafmill, testEnv } from '../support/leafmill.ts';
import { buildAppShellHtml, buildArticleHtml, sampleText, startSite } from '../support/site.ts';
import { errorOnlyLogger, storeFactories } from '../support/stores.ts';

async function getBrowserMemoryBytes(origin) {
  const metricsText = await (await fetch(`${origin}/metrics`)).text();
  return Number(/^leafmill_browser_memory_bytes (\d+)$/m.exec(metricsText)[1]);
}

test('on the embedded store, Chromium starts with the first render', async () => {
  await using site = await startSite({
    '/article': buildArticleHtml('Article'),
    '/app': buildAppShellHtml(`app.innerHTML = '<p>${sampleText}</p>'`),
  });
  await using leafmill = await startLeafmill({ browser: true });
  const user = await leafmill.createUser();
  const readContent = async (path) => (await user.runJob('batch', { urls: [site.origin + path] })).results[0].content;

  assert.ok(await readContent('/article'));
  assert.equal((await fetch(`${leafmill.origin}/readyz`)).status, 200);
  assert.equal(await getBrowserMemoryBytes(leafmill.origin), 0);

  assert.equal(await readContent('/app'), sampleText);
  assert.ok((await getBrowserMemoryBytes(leafmill.origin)) > 0);
});

test('on the embedded store, a Chromium that cannot be launched fails the startup', async () => {
  await using store = await storeFactories.sqlite();
  const settings = readSettings({ ...testEnv, LEAFMILL_CHROMIUM: '/bin/false' });
  await assert.rejects(startService(settings, ['browser'], store, errorOnlyLogger), /Chromium could not be started/);
});
