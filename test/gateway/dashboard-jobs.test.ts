import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { request } from 'node:http';
import { after, test } from 'node:test';
import { escapeUTF8 } from 'entities';
import { startLeafmill, waitUntil } from '../support/leafmill.ts';
import { buildArticleHtml, startSite } from '../support/site.ts';
import { assertAccessible, launchDashboardBrowser, submitInput, waitForText } from './dashboard-fixture.ts';
import { readZipEntries } from './zip-reader.ts';

const markup = '"><img src=/pixel onerror="window.ran=1">';
const buildLinks = (paths) => paths.map((path) => `<a href="${path}">Entry ${path}</a>`).join(' ');
const entryPaths = Array.from({ length: 59 }, (_, index) => `entry-${index}`);

const site = await startSite({
  '/guide/': buildArticleHtml('Guide', buildLinks(['rye', 'gone'])),
  '/guide/rye': buildArticleHtml(escapeUTF8(markup), '<p>Part one.</p><a rel="next" href="/guide/rye?page=2">Next</a>'),
  '/guide/rye?page=2': buildArticleHtml('Oats'),
  '/ledger/': buildArticleHtml('Ledger', buildLinks(entryPaths)),
  ...Object.fromEntries(entryPaths.map((path) => [`/ledger/${path}`, buildArticleHtml(path)])),
  '/stalled/': buildArticleHtml('Stalled', buildLinks(entryPaths)),
  ...Object.fromEntries(entryPaths.map((path) => [`/stalled/${path}`, () => {}])),
  '/private': (req, res) =>
    res.writeHead(req.headers['x-token'] === 'new' ? 200 : 403).end(buildArticleHtml('Private')),
});
const leafmill = await startLeafmill();
const { browser, openPage, signIn } = await launchDashboardBrowser(leafmill.origin);
after(async () => {
  await browser.close();
  await site.close();
  await leafmill.close();
});

const buildUrls = (...paths) => paths.map((path) => site.origin + path);
const stalledCrawlParams = { url: `${site.origin}/stalled/`, sitemap: 'skip', timeout: 60, concurrency: 1 };
const waitForRowCount = (page, selector, rowCount) =>
  page.waitForSelector(`${selector} > li:nth-child(${rowCount}):last-child`);

async function downloadFile(page, selector) {
  const [download] = await Promise.all([page.waitForEvent('download'), page.click(selector)]);
  return readFile(await download.path());
}

test('after a reload, a finished crawl has its pages, failures, warnings, previews and downloads', async (t) => {
  const page = await signIn(t, await leafmill.createUser(), leafmill.origin, { bypassCSP: true });
  await page.check('[value=crawl]');
  await submitInput(page, '#url', `${site.origin}/guide/`);
  await waitForText(page, '#job-status', 'Partly read');
  const id = page.url().split('/').at(-1);
  await page.click('text=← Dashboard');
  await page.reload();
  await waitForText(page, '#job-list li', '3 read, 1 failed, 1 with warnings · 3 credits');
  assert.equal(await page.innerText('#job-list code'), id.slice(0, 8));
  await waitForText(page, '#storage-usage', /^[\d.]+ kB of [\d.]+ [MG]B$/);
  await page.click('#job-list a');
  await page.reload();
  await waitForRowCount(page, '#result-list', 4);
  await waitForText(page, '#job-facts', id);
  await assertAccessible(page);

  await page.check('#result-filter [value=failed]');
  await waitForText(page, '#result-list li:only-child', /guide\/gone.*fetch_failed.*404.*Linked from .*\/guide\//);
  await page.check('#result-filter [value=warnings]');
  await waitForText(page, '#result-list li:only-child', 'next_page');
  assert.equal(await page.innerText('#result-list .name'), markup);
  await page.click('#result-list button');
  await page.click('#page-preview-tab');
  assert.equal(await page.innerText('#page-preview h1'), markup);
  await waitForText(page, '#page-summary', 'next_page');
  assert.equal(await page.locator(':is(main, dialog) img').count(), 0);
  await page.keyboard.press('Escape');

  const entries = await readZipEntries(await downloadFile(page, '#download-zip'));
  assert.match(entries.get(`127.0.0.1_${new URL(site.origin).port}/guide/index.md`), /# Guide/);
  assert.equal(entries.size, 5);
  assert.equal(String(await downloadFile(page, '#download-ndjson')).match(/.+/g).length, 4);

  await page.click('#delete-job');
  await page.click('#confirm-button');
  await waitForText(page, '#jobs-placeholder', 'No jobs');
  await page.goto(`${leafmill.origin}/dashboard#jobs/${id}`);
  await waitForText(page, '#job-title', 'Job not found');
});

test('a two-URL batch that ends between polls has a row, and the history is paged and filtered', async (t) => {
  const user = await leafmill.createUser();
  const page = await signIn(t, user);
  const { id } = await user.runJob('batch', { urls: buildUrls('/guide/', '/ledger/') });
  await waitForText(page, '#job-list li', new RegExp(`Batch ${id.slice(0, 8)}.*Completed 2 read · 2 credits`));
  for (let index = 0; index < 8; index++) await user.runJob('batch', { urls: buildUrls('/guide/') });
  await page.reload();
  await waitForRowCount(page, '#job-list', 8);
  await page.click('#older-jobs');
  await waitForText(page, '#job-list li:only-child', id.slice(0, 8));
  await page.click('#newer-jobs');
  await waitForRowCount(page, '#job-list', 8);
  await page.selectOption('#job-status-filter', 'cancelled');
  await waitForText(page, '#jobs-placeholder', 'No matching jobs');
});

test('a batch starts from pasted URLs or from a file, and all its results can be listed', async (t) => {
  const page = await signIn(t, await leafmill.createUser());
  await page.check('[value=batch]');
  await page.click('#read-button');
  await waitForText(page, '#read-summary', 'invalid_parameter');
  await page.fill('#urls', buildUrls('/guide/', '/ledger/').join('\n'));
  await page.click('#read-button');
  await waitForText(page, '#job-status', 'Completed 2 read');
  await page.goBack();
  const csv = ['name,url', ...entryPaths.map((path) => `${path},${site.origin}/ledger/${path}`)].join('\n');
  await page.setInputFiles('#url-file', { name: 'urls.csv', mimeType: 'text/csv', buffer: Buffer.from(csv) });
  await page.click('#read-button');
  await waitForText(page, '#job-status', 'Completed 59 read');
  await waitForRowCount(page, '#result-list', 50);
  await page.click('#more-results');
  await waitForRowCount(page, '#result-list', 59);
  assert.deepEqual(new Set(await page.locator('#result-list .name').allTextContents()), new Set(entryPaths));
  assert.equal(await page.isVisible('#more-results'), false);
});

test('a running crawl shows its progress and slot, and its unread pages once it is cancelled', async (t) => {
  const user = await leafmill.createUser();
  const page = await signIn(t, user);
  const id = await user.startJob('crawl', stalledCrawlParams);
  await waitForText(page, '#job-list li', 'Running 1 of 60 read · 1 credit');
  await waitForText(page, '#running', '1');
  await page.click('#job-list :text-is("Cancel")');
  assert.equal((await user.getJobStatus(id)).status, 'running');
  await page.click('#confirm-button');
  await waitForText(page, '#job-list li', 'Cancelled 1 read, 59 not read');
});

test('a crawl that runs out of credits shows its unread pages, and a retry reads them', async (t) => {
  const user = await leafmill.createUser({ credits: 16 });
  await user.runJob('crawl', { url: `${site.origin}/ledger/`, sitemap: 'skip' });
  const page = await signIn(t, user);
  await waitForText(page, '#job-list li', /Failed 16 read, 44 not read · 16 credits.*ran out of credits/);
  await page.click('#job-list :text-is("Retry")');
  await page.click('#confirm-button');
  await waitForText(page, '#confirm-error', 'balance is too low');
  await leafmill.store.accounts.grantCredits(user.name, 'top-up', 100);
  await page.click('#confirm-button');
  await waitForText(page, '#job-status', 'Completed 44 read · 44 credits');
});

test('a batch whose pages all fail shows the causes, and its retry asks for the erased headers', async (t) => {
  const user = await leafmill.createUser();
  await user.runJob('batch', { urls: buildUrls('/private', '/gone'), headers: { 'x-token': 'old' } });
  const page = await signIn(t, user);
  await waitForText(page, '#job-list .badge.red', 'Nothing read');
  await waitForText(page, '#job-list .problem', /fetch_failed.*404/);
  await waitForText(page, '#job-list .problem', /target_refused.*403/);
  await page.click('#job-list :text-is("Retry")');
  for (const [headers, expectedError] of [
    ['', 'had headers'],
    ['{', 'headers is not valid JSON'],
  ]) {
    if (headers) await page.fill('[name=headers]', headers);
    await page.click('#confirm-button');
    await waitForText(page, '#confirm-error', expectedError);
  }
  await page.fill('[name=headers]', '{"x-token": "new"}');
  await page.click('#confirm-button');
  await waitForText(page, '#job-status', 'Partly read 1 read, 1 failed');
});

test('a job that tracks changes shows the change of each page, and no preview of a removed page', async (t) => {
  const user = await leafmill.createUser();
  const params = { urls: buildUrls('/guide/', '/seasonal'), track_changes: 'nightly' };
  site.routes['/seasonal'] = buildArticleHtml('Seasonal');
  await user.runJob('batch', params);
  delete site.routes['/seasonal'];
  await user.runJob('batch', params);
  const page = await signIn(t, user);
  await page.click('#job-list a');
  await waitForText(page, '#job-facts', '1 unchanged, 1 removed');
  await waitForText(page, '#result-list li:has(button)', 'unchanged');
  await waitForText(page, '#result-list li:not(:has(button))', /seasonal.*removed/);
});

test('a map shows its URL count and its URLs', async (t) => {
  const page = await signIn(t, await leafmill.createUser());
  await page.check('[value=map]');
  await submitInput(page, '#url', `${site.origin}/ledger/`);
  await page.click('#more-results');
  await waitForRowCount(page, '#result-list', 60);
  await page.click('text=← Dashboard');
  await waitForText(page, '#job-list li', 'Completed 60 URLs · 1 credit');
});

test('a server that hangs or stops causes a loading state, and then an error next to the stale data', async (t) => {
  let proxyMode = 'forward';
  let hungRequestCount = 0;
  await using proxy = await startSite({
    '*'(req, res) {
      if (proxyMode === 'reset') return req.socket.destroy();
      if (proxyMode === 'hang' && req.url.startsWith('/api/')) return hungRequestCount++;
      const forwardResponse = (response) => response.pipe(res.writeHead(response.statusCode, response.headers));
      req.pipe(request(leafmill.origin + req.url, { method: req.method, headers: req.headers }, forwardResponse));
    },
  });
  const user = await leafmill.createUser();
  const id = await user.startJob('crawl', stalledCrawlParams);
  t.after(() => user.call('DELETE', `/jobs/${id}`));
  const page = await openPage(t, proxy.origin);
  await page.clock.install();
  await page.clock.pauseAt(Date.now() + 3_600_000);
  await page.evaluate((key) => sessionStorage.setItem('leafmill-key', key), user.key);
  proxyMode = 'hang';
  await page.reload();
  await waitUntil(() => hungRequestCount === 4);
  assert.equal(await page.isVisible('#loading'), true);
  await page.clock.runFor(10_000);
  await waitForText(page, '#refresh-error', 'did not respond within 10 seconds');

  proxyMode = 'forward';
  await page.clock.resume();
  await waitForText(page, '#job-list li', 'Running 1 of 60 read');
  proxyMode = 'reset';
  await waitForText(page, '#job-list li', 'Status unknown 1 of 60 read');
  await waitForText(page, '#jobs-stale', 'may be outdated');
  await waitForText(page, '#refresh-error', /Check that Leafmill is running\. The data below is from/);
  proxyMode = 'forward';
  await page.waitForSelector('#refresh-error', { state: 'hidden' });
  await page.click('#job-list a');
  await waitForText(page, '#job-status', 'Running');
  proxyMode = 'reset';
  await waitForText(page, '#job-status', 'Status unknown 1 of 60 read');
  await waitForText(page, '#job-stale', 'may be outdated');
});

test('at 320 px every job view fits and is accessible, and crawls of one site differ', async (t) => {
  const user = await leafmill.createUser();
  await user.runJob('crawl', { url: `${site.origin}/${'long-directory/'.repeat(10)}gone` });
  await user.runJob('crawl', { url: `${site.origin}/guide/` });
  const page = await signIn(t, user, leafmill.origin, { viewport: { width: 320, height: 640 } });
  await waitForText(page, '#job-list .problem', '404');
  const names = await page.$$eval('#job-list .name', (elements) =>
    elements.map((name) => [name.textContent.slice(-6), name.scrollWidth <= name.clientWidth]),
  );
  assert.deepEqual(names, [
    ['guide/', true],
    ['y/gone', true],
  ]);
  await assertAccessible(page);
  await page.click('#job-list a');
  await waitForRowCount(page, '#result-list', 4);
  await assertAccessible(page);
  for (const selector of ['#result-list button', '#retry-job']) {
    await page.click(selector);
    await assertAccessible(page);
    await page.keyboard.press('Escape');
  }
});
