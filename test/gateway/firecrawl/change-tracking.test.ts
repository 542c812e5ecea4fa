import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { buildLinkPage } from '../../jobs/fixture.ts';
import { buildPageChain, startTrackedSite } from '../../jobs/tracked-site.ts';
import { startLeafmill } from '../../support/leafmill.ts';
import { buildArticleHtml, sampleText } from '../../support/site.ts';
import { createSdkClient } from './fixture.ts';

const leafmill = await startLeafmill();
after(() => leafmill.close());

test('scrape reports changeTracking per tag, with a git diff', async () => {
  await using site = await startTrackedSite({ '/': buildArticleHtml('Rye') });
  const { sdk } = await createSdkClient(leafmill);
  const scrapePage = async (tag) =>
    (await sdk.scrape(site.origin, { formats: ['markdown', { type: 'changeTracking', modes: ['git-diff'], tag }] }))
      .changeTracking;
  assert.deepEqual(await scrapePage(), { previousScrapeAt: null, changeStatus: 'new', visibility: 'visible' });
  assert.equal((await scrapePage()).changeStatus, 'same');
  site.pages['/'] = buildArticleHtml('Oats');
  assert.equal((await scrapePage('daily')).changeStatus, 'new');
  const { changeStatus, previousScrapeAt, diff } = await scrapePage();
  assert.deepEqual([changeStatus, Date.parse(previousScrapeAt) > 0], ['changed', true]);
  assert.equal(diff.text, `@@ -1,3 +1,3 @@\n-# Rye\n+# Oats\n \n ${sampleText}`);
  assert.partialDeepStrictEqual(diff.json.files[0].chunks[0].changes, [
    { type: 'del', ln: 1, content: '-# Rye' },
    { type: 'add', ln: 1, content: '+# Oats' },
    { type: 'normal', ln1: 2, ln2: 2 },
  ]);
});

test('the diff of a page that is rewritten beyond the edit limit has every line', async () => {
  const buildTextRoute = (prefix) => ({
    headers: { 'content-type': 'text/plain' },
    body: Array.from({ length: 1500 }, (_, index) => prefix + index).join('\n'),
  });
  await using site = await startTrackedSite({ '/': buildTextRoute('rye') });
  const { sdk } = await createSdkClient(leafmill);
  const options = { formats: ['markdown', { type: 'changeTracking', modes: ['git-diff'] }] };
  await sdk.scrape(site.origin, options);
  site.pages['/'] = buildTextRoute('oats');
  const { text } = (await sdk.scrape(site.origin, options)).changeTracking.diff;
  assert.deepEqual([text.match(/^-rye/gm).length, text.match(/^\+oats/gm).length], [1500, 1500]);
});

test('a crawl reports hidden and removed pages, and the json mode is rejected', async () => {
  await using site = await startTrackedSite(buildPageChain(2));
  const { sdk, sendRequest } = await createSdkClient(leafmill);
  const options = { scrapeOptions: { formats: ['markdown', 'changeTracking'] }, pollInterval: 1 };
  await sdk.crawl(site.origin, options);
  site.pages['/'] = buildLinkPage('Home');
  delete site.pages['/2'];
  const { data } = await sdk.crawl(site.origin, options);
  assert.deepEqual(
    data.map(({ changeTracking }) => [changeTracking.changeStatus, changeTracking.visibility].join(' ')).sort(),
    ['changed visible', 'removed hidden', 'same hidden'],
  );
  const formats = [{ type: 'changeTracking', modes: ['json'] }];
  const { body } = await sendRequest('POST', '/v2/scrape', { url: site.origin, formats });
  assert.match(body.error, /mode "json" is not supported/);
});
