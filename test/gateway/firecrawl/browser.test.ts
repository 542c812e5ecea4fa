import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { startLeafmill, waitUntil } from '../../support/leafmill.ts';
import { buildArticleHtml, sampleText, buildAppShellHtml, startSite } from '../../support/site.ts';
import { createSdkClient, serveArticle, startReceiver } from './fixture.ts';

const leafmill = await startLeafmill({ browser: true, env: { LEAFMILL_WEBHOOK_ALLOW_NETWORKS: '127.0.0.0/8' } });
const formHtml = `<input id="grain"><p id="output"></p><div style="height: 3000px"></div>
<script>grain.onkeydown = ({ key }) => { if (key === 'Enter') output.textContent = 'Ordered ' + grain.value }</script>`;
const site = await startSite({
  '/form': buildArticleHtml('Order', formHtml),
  '/device': buildArticleHtml(
    'Device',
    `<script>document.write('<p>Touch points: ' + navigator.maxTouchPoints)</script>`,
  ),
});
after(() => site.close().then(leafmill.close));
const { sdk } = await createSdkClient(leafmill);
const url = `${site.origin}/form`;

const downloadFile = async (fileUrl) => Buffer.from(await (await fetch(fileUrl)).arrayBuffer());
const getPngDimensions = (png) => [png.readUInt32BE(16), png.readUInt32BE(20)];

test('screenshots have signed URLs in responses and in webhook payloads', async () => {
  const viewport = { width: 640, height: 480 };
  const { screenshot, metadata } = await sdk.scrape(url, { formats: [{ type: 'screenshot', viewport }] });
  assert.deepEqual([getPngDimensions(await downloadFile(screenshot)), metadata.creditsUsed], [[640, 480], 2]);
  assert.equal((await fetch(screenshot.replace('expires=', 'expires=1'))).status, 404);

  await using receiver = await startReceiver();
  const options = { formats: [{ type: 'screenshot', viewport, fullPage: true }] };
  await sdk.startBatchScrape([url], { options, webhook: { url: receiver.url, events: ['page'] } });
  const { data } = await waitUntil(() => receiver.deliveries[0]);
  assert.ok(getPngDimensions(await downloadFile(data[0].screenshot))[1] > 3000);
});

test('actions run in order and return their results', async () => {
  const { markdown, actions } = await sdk.scrape(url, {
    actions: [
      { type: 'wait', selector: '#grain' },
      { type: 'click', selector: '#grain' },
      { type: 'write', text: 'spelt' },
      { type: 'press', key: 'Enter' },
      { type: 'scroll', direction: 'down' },
      { type: 'screenshot' },
      { type: 'scrape' },
      { type: 'executeJavascript', script: 'grain.value.length' },
      { type: 'pdf' },
    ],
  });
  assert.match(markdown, /Ordered spelt/);
  assert.match(actions.scrapes[0].html, /Ordered spelt/);
  assert.deepEqual(actions.javascriptReturns, [{ type: 'number', value: 5 }]);
  assert.equal((await downloadFile(actions.screenshots[0])).toString('latin1', 1, 4), 'PNG');
  assert.equal((await downloadFile(actions.pdfs[0])).toString('latin1', 0, 4), '%PDF');
});

test('mobile and waitFor force browser rendering', async () => {
  assert.match((await sdk.scrape(`${site.origin}/device`, { mobile: true })).markdown, /Touch points: [1-9]/);
  for (const waitFor of [50, 'h1'])
    assert.match((await sdk.scrape(`${site.origin}/device`, { waitFor })).markdown, /Touch points: 0/);
});

test("request headers are sent only to the target's origin, on every redirect of a fetch and of a render", async () => {
  const corsHeaders = { 'access-control-allow-origin': '*', 'access-control-allow-headers': '*' };
  await using otherSite = await startSite({
    '/data': { headers: corsHeaders, body: 'other' },
    '/lib.js': { headers: { 'content-type': 'text/javascript' } },
    '*': serveArticle,
  });
  const buildCrossOriginRedirect = (path) => ({ status: 302, headers: { location: otherSite.origin + path } });
  const script = `Promise.all(['/own', '/bounce', '${otherSite.origin}/data?direct'].map((url) => fetch(url)))
    .then(() => (app.innerHTML = '<h1>Loaded</h1><p>${sampleText}</p>'))`;
  await using targetSite = await startSite({
    '/static': { status: 302, headers: { location: '/hop' } },
    '/hop': buildCrossOriginRedirect('/landed'),
    '/app': buildAppShellHtml(script).replace('</head>', `<script src="${otherSite.origin}/lib.js"></script></head>`),
    '/own': { body: 'own' },
    '/bounce': buildCrossOriginRedirect('/data?bounced'),
    '/leaves': buildAppShellHtml(`location.href = '${otherSite.origin}/' + 'arrived'`),
  });
  const headers = { 'X-Token': 'sesame', Authorization: 'Bearer sesame' };
  for (const [path, expectedPattern] of [
    ['/static', /landed/],
    ['/app', /Loaded/],
    ['/leaves', /arrived/],
  ]) {
    assert.match((await sdk.scrape(targetSite.origin + path, { headers })).markdown, expectedPattern);
  }
  for (const path of ['/static', '/hop', '/app', '/own', '/bounce', '/leaves']) {
    assert.equal(targetSite.requests.find((request) => request.url === path).headers['x-token'], 'sesame', path);
  }
  for (const path of ['/landed', '/lib.js', '/data?direct', '/data?bounced', '/arrived'])
    assert.ok(otherSite.countRequests(path), path);
  assert.doesNotMatch(JSON.stringify(otherSite.requests), /sesame/);
});

test('blockAds: false produces a warning if the browser blocked advertisements', async () => {
  assert.match((await sdk.scrape(url, { blockAds: false, waitFor: 1 })).warning, /^blockAds: false had no effect/);
  assert.equal((await sdk.scrape(url, { blockAds: false, formats: ['screenshot'] })).warning, undefined);
});

test('a null field of an action is ignored', async () => {
  const { markdown } = await sdk.scrape(url, { actions: [{ type: 'wait', milliseconds: 1, selector: null }] });
  assert.match(markdown, /Order/);
});
