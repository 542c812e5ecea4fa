import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdtempDisposableSync, symlinkSync } from 'node:fs';
import { request } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { promisify } from 'node:util';
import { escapeUTF8 } from 'entities';
import { readSettings } from '../../src/core/settings.ts';
import { createAccountWithKey } from '../../src/accounts/api-keys.ts';
import { createReaderClient, startLeafmill, testEnv } from '../support/leafmill.ts';
import { buildArticleHtml, sampleText, buildAppShellHtml, startSite } from '../support/site.ts';
import { errorOnlyLogger, storeFactories } from '../support/stores.ts';
import { assertAccessible, launchDashboardBrowser, submitInput, waitForText } from './dashboard-fixture.ts';

const execFileAsync = promisify(execFile);
const markup = `"'><script>window.ran=1</script><img src=/pixel onerror="window.ran=1"><svg onload="window.ran=1">`;

const site = await startSite({
  '/plain': buildArticleHtml(
    'Rye',
    '<p>H<sub>2</sub>O</p><table><tr><th>Grain<th>Days<tr><td>Oats<td>Sat<br>Sun</table>',
  ),
  '/app': buildAppShellHtml(`app.innerHTML = '<h1>Oats</h1><p>' + atob('${btoa(sampleText)}') + '</p>'`),
  '/pending': () => {},
  '/long': {
    headers: { 'content-type': 'text/markdown' },
    body: `${'<sub>'.repeat(30_000)}${sampleText.repeat(500)} The end`,
  },
});
const leafmill = await startLeafmill({ browser: true });
const { browser, openPage, signIn } = await launchDashboardBrowser(leafmill.origin);
after(async () => {
  await browser.close();
  await site.close();
  await leafmill.close();
});

async function readInPlayground(page, url) {
  await submitInput(page, '#url', url);
  await page.waitForSelector('#curl');
  return page.innerText('#read-summary');
}

const readClipboard = (page) => page.evaluate(() => navigator.clipboard.readText());

test('an invalid key is rejected, a valid key persists across a reload, and signing out deletes it', async (t) => {
  const user = await leafmill.createUser({ credits: 1234, concurrency: 7 });
  const page = await openPage(t);
  await submitInput(page, '#key', 'lm_wrong');
  await waitForText(page, '#sign-in-error', 'invalid or has been revoked');
  await submitInput(page, '#key', ` ${user.key} `);
  await waitForText(page, '#credits', '1,234');
  await page.reload();
  await waitForText(page, '#limit', 'of 7');
  await page.click('#sign-out');
  await page.waitForSelector('#key');
  assert.equal(await page.evaluate(() => sessionStorage.length + localStorage.length + document.cookie.length), 0);
});

test('the playground displays the render decision, its reason and the cost', async (t) => {
  const page = await signIn(t, await leafmill.createUser({ credits: 10 }));
  assert.match(
    await readInPlayground(page, `${site.origin}/plain`),
    /Rye\s+Static\s+1 credit\s+[\d.]+ m?s[^]*no scripts/,
  );
  assert.match(await page.innerText('#markdown'), /^# Rye\n\nThe mill/);
  assert.match(await page.innerHTML('#preview'), /<h1>Rye<\/h1>.*H<sub>2<\/sub>O.*<td>Sat<br>Sun<\/td>/);
  assert.match(await readInPlayground(page, `${site.origin}/app`), /Rendered\s+2 credits[^]*empty shell/);
  assert.match(await readInPlayground(page, `${site.origin}/gone`), /fetch_failed\s+No charge[^]*404/);
  assert.equal(await page.isVisible('#output'), false);
  await waitForText(page, '#credits', /^7$/);
  await waitForText(page, '#usage-pages', 'for 2 pages');
  await page.selectOption('#render', 'always');
  assert.match(await readInPlayground(page, `${site.origin}/plain`), /Rendered[^]*You asked for it/);
});

test('the copied curl command preserves shell metacharacters in the URL', async (t) => {
  const user = await leafmill.createUser();
  const page = await signIn(t, user);
  const url = `${site.origin}/plain?a='b'&c=$(echo d) "e" \`echo f\`#g`;
  await readInPlayground(page, url);
  await page.click('#copy-curl');
  const command = await readClipboard(page);
  assert.ok(!command.includes(user.key));
  // Stub curl with a shell function that prints its arguments.
  const { stdout } = await execFileAsync('sh', ['-c', `curl() { printf '%s\\n' "$@"; }; ${command}`], {
    env: { LEAFMILL_KEY: 'K' },
  });
  const expected = ['-G', `${leafmill.origin}/api/v1/read`, '-H', 'Authorization: Bearer K', '--data-urlencode'];
  assert.deepEqual(stdout.trimEnd().split('\n'), [...expected, `url=${url}`]);
});

test("a page's scripts, event handlers and unsafe links are displayed as text, and no subresource is loaded", async (t) => {
  const links = ['javascript:window.ran=1', 'JaVa&#x09;Script:window.ran=1', 'data:text/html,x', 'file:///x', '/fine'];
  await using untrustedSite = await startSite({
    '/html': buildArticleHtml(
      escapeUTF8(markup),
      `<p>${escapeUTF8(markup)}</p><p onclick="window.ran=1">${markup}</svg></p><img src="/pixel" alt="Wheel" width=600>` +
        `<p>${sampleText} ${links.map((href) => `<a href="${href}">link</a>`).join(' ')}</p>`,
    ),
    '/markdown': {
      headers: { 'content-type': 'text/markdown' },
      body: `# ${markup}\n\n<script>window.ran=1</script>\n\n<iframe src=/pixel></iframe>\n\n![Wheel](/pixel)\n\n${links.map((href) => `[link](${href} "title")`).join(' ')}`,
    },
    '/pending': () => {},
  });
  const user = await leafmill.createUser();
  await user.call('POST', '/account/keys', { label: markup });
  const jobId = await user.startJob('crawl', { url: `${untrustedSite.origin}/pending?${markup}` });
  // Bypass the CSP to test the dashboard's own escaping.
  const page = await signIn(t, user, leafmill.origin, { bypassCSP: true });
  const assertInert = async () => {
    assert.equal(await page.locator('main :is(script, img, svg, iframe, [onclick], [onerror], [onload])').count(), 0);
    assert.equal(await page.evaluate(() => window.ran), undefined);
  };
  await waitForText(page, '#key-list .name', markup);
  await waitForText(page, '#job-list .name', 'window.ran');
  for (const path of ['/html', '/markdown']) {
    await readInPlayground(page, `${untrustedSite.origin}${path}?${markup}`);
    await page.click('#preview-tab');
    await waitForText(page, '#preview h1', '<script>window.ran=1</script>');
    await waitForText(page, '#preview .image', 'Wheel');
    const hrefs = await page.$$eval('#preview [href]', (anchors) => anchors.map((link) => link.href));
    assert.ok(
      hrefs.includes(`${untrustedSite.origin}/fine`) && hrefs.every((href) => href.startsWith(untrustedSite.origin)),
      hrefs.join(),
    );
    if (path === '/html') assert.equal(await page.textContent('#read-summary .title'), markup);
    await assertInert();
  }
  assert.match(await readInPlayground(page, `javascript:${markup}`), /invalid_url/);
  await assertInert();

  // Real error messages contain little site-controlled text, so mock a response that contains markup.
  const error = { code: markup, message: markup };
  await page.route('**/api/v1/read', (route) => route.fulfill({ status: 502, json: { error } }));
  assert.ok((await readInPlayground(page, untrustedSite.origin)).endsWith(markup));
  await assertInert();
  assert.equal(untrustedSite.countRequests('/pixel'), 0);
  await user.call('DELETE', `/jobs/${jobId}`);
});

test('the CSP blocks innerHTML assignment and cross-origin requests', async () => {
  await using page = await browser.newPage();
  await page.goto(leafmill.origin);
  await assert.rejects(
    page.evaluate((html) => (document.body.innerHTML = html), markup),
    /TrustedHTML/,
  );
  const initialRequestCount = site.requests.length;
  await assert.rejects(
    page.evaluate((url) => fetch(url, { mode: 'no-cors' }), site.origin),
    /Failed to fetch/,
  );
  assert.equal(site.requests.length, initialRequestCount);
});

test('a long and deeply nested page is truncated for display and copied in full', async (t) => {
  const page = await signIn(t, await leafmill.createUser());
  await readInPlayground(page, `${site.origin}/long`);
  await page.click('#preview-tab');
  await waitForText(page, '#truncation-notice', 'Only the start');
  await page.click('#copy-result');
  assert.match((await readClipboard(page)).slice(-20), /The end\s*$/);
});

test('a second URL replaces a slow read, whose page never appears', async (t) => {
  const { promise: slowResponse, resolve } = Promise.withResolvers();
  site.routes['/slow'] = (_req, res) => resolve(res);
  const page = await signIn(t, await leafmill.createUser());
  await submitInput(page, '#url', `${site.origin}/slow`);
  const disconnected = once(await slowResponse, 'close');
  await waitForText(page, '#read-summary', `Reading ${site.origin}/slow`);
  assert.match(await readInPlayground(page, `${site.origin}/plain`), /^Rye/);
  await disconnected;
  await waitForText(page, '#spent', /^1 spent$/);
  assert.match(await page.innerText('#read-summary'), /^Rye/);
});

test('an uploaded file is read, and an empty one is rejected', async (t) => {
  const page = await signIn(t, await leafmill.createUser());
  await page.check('[value=parse]');
  const uploadFile = async (content) => {
    await page.setInputFiles('#file', { name: "mill's.html", mimeType: 'text/html', buffer: Buffer.from(content) });
    await page.click('#read-button');
    await page.waitForSelector('#curl');
    return page.innerText('#read-summary');
  };
  await page.selectOption('#mode', 'full');
  assert.match(await uploadFile(buildArticleHtml('Barley')), /Barley\s+File\s+1 credit[^]*mill's\.html/);
  assert.match(await page.innerText('#markdown'), /^# Barley\n\nThe mill/);
  assert.match(await page.textContent('#curl'), /parse\?mode=full' .* --data-binary '@\.\/mill'\\''s\.html'$/);
  assert.match(await uploadFile(''), /invalid_parameter[^]*empty/);
});

const clickRevoke = (page, hasText) => page.locator('#key-list li', { hasText }).getByText('Revoke').click();

async function createKey(page, label) {
  await submitInput(page, '#label', label);
  return page.locator('#key-list li', { hasText: label }).locator('.new-key code').textContent();
}

test('revoking the current key warns, and the session continues with the new key', async (t) => {
  const user = await leafmill.createUser();
  const page = await signIn(t, user);
  const key = await createKey(page, 'laptop');
  await page.keyboard.press('Enter');
  assert.equal(await readClipboard(page), key);
  await clickRevoke(page, 'No label');
  await waitForText(page, '#confirm-warning', 'will continue with the key that you just created');
  await page.click('#confirm-button');
  await page.waitForSelector('#key-list li:only-child:has-text("laptop") .badge');
  assert.equal(await page.innerText('.new-key code'), key);
  assert.equal((await user.call('GET', '/account')).status, 401);
  await page.reload();
  await waitForText(page, '#key-list .name', 'laptop');
});

test('the new key is kept when another client revokes the current key', async (t) => {
  const user = await leafmill.createUser();
  const page = await signIn(t, user);
  const key = await createKey(page, 'laptop');
  await createReaderClient(leafmill.origin, key).call('DELETE', `/account/keys/${user.key}`);
  assert.match(await readInPlayground(page, `${site.origin}/plain`), /^Rye/);
  await page.waitForSelector('#key-list li:only-child');
  assert.equal(await page.innerText('.new-key code'), key);
});

test('a held Enter key confirms nothing, and revoking the only known key cancels its jobs and signs out', async (t) => {
  const user = await leafmill.createUser();
  const otherClient = createReaderClient(leafmill.origin, (await user.call('POST', '/account/keys', {})).body.key);
  const jobId = await user.startJob('batch', { urls: [`${site.origin}/pending`], timeout: 60 });
  const page = await signIn(t, user);
  await page.locator('#key-list li:has(.badge:visible) button').focus();
  for (let repeatCount = 0; repeatCount < 6; repeatCount++) await page.keyboard.down('Enter');
  await page.keyboard.up('Enter');
  assert.equal(await page.isVisible('#confirm-dismiss:focus'), true);
  assert.equal((await user.call('GET', '/account')).status, 200);
  await waitForText(page, '#confirm-warning', 'will be signed out');
  await page.check('[name=cancel_jobs]');
  await page.click('#confirm-button');
  await waitForText(page, '#sign-in-error', 'Your key was revoked');
  assert.equal((await otherClient.getJobStatus(jobId)).status, 'cancelled');
});

test('the keys card removes an error and a new key that no longer apply', async (t) => {
  const page = await signIn(t, await leafmill.createUser());
  await clickRevoke(page, 'No label');
  await waitForText(page, '#keys-error', 'last key');
  const keptKey = await createKey(page, 'desktop');
  assert.equal(await page.textContent('#keys-error'), '');
  await createKey(page, 'laptop');
  await clickRevoke(page, 'laptop');
  await page.click('#confirm-button');
  await page.waitForSelector('#keys-title:focus');
  assert.deepEqual(await page.locator('.new-key code').allTextContents(), [keptKey]);
  await page.click('.new-key :text("Hide")');
  assert.ok(!(await page.content()).includes(keptKey));
});

test('sign-in, the playground, the tabs and the chart are keyboard accessible', async (t) => {
  const page = await openPage(t);
  const pressKeys = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  for (const [field, text] of [
    ['#key', (await leafmill.createUser()).key],
    ['#url', `${site.origin}/plain`],
  ]) {
    await page.waitForSelector(`${field}:focus`);
    await page.keyboard.insertText(text);
    await pressKeys('Enter');
  }
  await page.waitForSelector('#curl');
  await pressKeys('Tab', 'Tab', 'Tab', 'Tab', 'ArrowRight');
  assert.deepEqual([await page.isVisible('#markdown'), await page.isVisible('#preview')], [false, true]);
  await pressKeys('Tab', 'Tab', 'Tab', 'Tab', 'Home', 'ArrowRight');
  assert.equal(await page.getAttribute('#chart:focus', 'aria-valuenow'), '1');
});

test('sign-in, every operation and the keys card fit 320 px and are accessible in the dark color scheme', async (t) => {
  const page = await openPage(t, leafmill.origin, { viewport: { width: 320, height: 640 }, colorScheme: 'dark' });
  await page.waitForSelector('#key');
  await assertAccessible(page);
  await submitInput(page, '#key', (await leafmill.createUser({ credits: 1e12 })).key);
  await readInPlayground(page, `${site.origin}/plain?${'x'.repeat(500)}`);
  await createKey(page, 'y'.repeat(100));
  await assertAccessible(page);
  assert.equal(await page.evaluate(() => getComputedStyle(document.body).backgroundColor), 'rgb(18, 22, 20)');
  for (const operation of ['parse', 'batch', 'crawl', 'map']) {
    await page.check(`[value=${operation}]`);
    await assertAccessible(page);
  }
});

test('the API reference has a skip link, and contents that work at 320 px', async (t) => {
  const page = await openPage(t, leafmill.origin, {}, `${leafmill.origin}/docs`);
  assert.equal(await page.isVisible('#contents [href="#retryJob"]'), true);
  await page.keyboard.press('Tab');
  await page.keyboard.press('Enter');
  await page.waitForSelector('main:focus');
  await page.setViewportSize({ width: 320, height: 640 });
  assert.equal(await page.isVisible('#contents [href="#retryJob"]'), false);
  await page.click('.contents-link');
  await page.click('#contents [href="#retryJob"]');
  await page.waitForFunction(() => Math.abs(document.querySelector('#retryJob').getBoundingClientRect().top) < 50);
  await page.$$eval('details', (elements) => {
    for (const details of elements) details.open = true;
  });
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 320);
});

const proxyHeaders = { '/mill/': {}, '/mill/dashboard/': {}, '/mill': { 'x-forwarded-prefix': '/mill' } };
for (const [startPath, extraHeaders] of Object.entries(proxyHeaders)) {
  test(`the dashboard works behind a reverse proxy when opened at ${startPath}`, async (t) => {
    await using proxy = await startSite({
      '*'(req, res) {
        if (!/^\/mill(?:\/|$)/.test(req.url)) return res.writeHead(404).end();
        const options = { method: req.method, headers: { ...req.headers, ...extraHeaders } };
        const forwardResponse = (response) => response.pipe(res.writeHead(response.statusCode, response.headers));
        req.pipe(request(leafmill.origin + req.url.slice('/mill'.length), options, forwardResponse));
      },
    });
    const page = await openPage(t, `${proxy.origin}/mill`, {}, proxy.origin + startPath);
    await submitInput(page, '#key', (await leafmill.createUser()).key);
    assert.match(await readInPlayground(page, `${site.origin}/plain`), /Static/);
    assert.ok((await page.textContent('#curl')).includes(`${proxy.origin}/mill/api/v1/read`));
    await page.click('text=API reference');
    await waitForText(page, 'h1', 'API reference');
  });
}

test('the built package serves the dashboard', async (t) => {
  using buildDirectory = mkdtempDisposableSync(join(tmpdir(), 'leafmill-build-'));
  const root = join(import.meta.dirname, '../..');
  for (const name of ['src', 'scripts', 'package.json', 'tsconfig.json'])
    cpSync(join(root, name), join(buildDirectory.path, name), { recursive: true });
  symlinkSync(join(root, 'node_modules'), join(buildDirectory.path, 'node_modules'));
  await execFileAsync(process.execPath, ['scripts/build.ts'], { cwd: buildDirectory.path });
  const { startService } = await import(join(buildDirectory.path, 'dist/server/roles.js'));
  await using store = await storeFactories.sqlite();
  await using stack = new AsyncDisposableStack();
  const { port } = stack.adopt(
    await startService(readSettings(testEnv), ['gateway'], store, errorOnlyLogger),
    (service) => service.stop(),
  );
  const page = await signIn(
    t,
    await createAccountWithKey(store.accounts, 'own', undefined, 1),
    `http://127.0.0.1:${port}`,
  );
  assert.equal(await page.textContent('#credits'), 'Unlimited');
  await readInPlayground(page, `${site.origin}/plain`);
  assert.equal(await page.textContent('#preview h1'), 'Rye');
});
