import assert from 'node:assert/strict';
import { once } from 'node:events';
import { request } from 'node:http';
import { json } from 'node:stream/consumers';
import { after, test } from 'node:test';
import { createAccountWithKey } from '../../../src/accounts/api-keys.ts';
import { createCertificate, startTlsSite } from '../../net/servers.ts';
import { startLeafmill, waitUntil } from '../../support/leafmill.ts';
import { buildArticleHtml, sampleText, startSite } from '../../support/site.ts';
import { createClients, createSdkClient, createDeferredRoute, serveArticle } from './fixture.ts';

const metadataHtml = `<!doctype html><html lang="en-GB"><head><title>The mill</title>
<meta name="description" content="Grinds rye"><meta name="keywords" content="rye, oats">
<meta property="og:title" content="Mill"><meta property="og:locale:alternate" content="fr_FR">
<meta name="generator" content="Quill"><meta name="error" content="forged"><meta name="status_code" content="teapot">
<meta name="numPages" content="9"></head><body><nav><a href="/about">About the millers</a></nav>
<main><h1>The mill</h1><p>${sampleText}</p><p class="price">A sack costs four pence.</p><img src="/wheel.png" alt="Wheel"></main>
</body></html>`;

const leafmill = await startLeafmill();
const site = await startSite({
  '/rich': metadataHtml,
  '/moved': { status: 302, headers: { location: '/rich' } },
  '/robots.txt': { headers: { 'content-type': 'text/plain' }, body: 'User-agent: *\nDisallow: /private' },
  '/gone': { status: 404 },
  '/refused': { status: 403 },
  '/hangs': () => {},
  '*': serveArticle,
});
after(() => Promise.all([leafmill.close(), site.close()]));
const url = `${site.origin}/rich`;

test('a scrape returns Markdown and metadata, and meta tags cannot override reserved fields', async () => {
  const { sdk, getAccount } = await createSdkClient(leafmill);
  const { markdown, metadata, ...otherFields } = await sdk.scrape(`${site.origin}/moved`);
  assert.ok(markdown.includes(sampleText));
  assert.deepEqual(otherFields, {});
  assert.partialDeepStrictEqual(metadata, {
    title: 'The mill',
    description: 'Grinds rye',
    language: 'en-GB',
    keywords: 'rye, oats',
    ogTitle: 'Mill',
    'og:title': 'Mill',
    ogLocaleAlternate: ['fr_FR'],
    generator: 'Quill',
    sourceURL: `${site.origin}/moved`,
    url,
    statusCode: 200,
    creditsUsed: 1,
    concurrencyLimited: false,
  });
  for (const name of ['error', 'status_code', 'numPages', 'concurrencyQueueDurationMs'])
    assert.ok(!(name in metadata), name);
  assert.equal((await getAccount()).spent, 1);
});

test('formats and content options select the output', async () => {
  const { sdk } = await createSdkClient(leafmill);
  const document = await sdk.scrape(url, { formats: ['html', { type: 'rawHtml' }, 'links', 'images'] });
  assert.equal(document.markdown, undefined);
  assert.match(document.html, /<p[^>]*>A sack costs/);
  assert.equal(document.rawHtml, metadataHtml);
  assert.deepEqual([document.links, document.images], [[`${site.origin}/about`], [`${site.origin}/wheel.png`]]);
  const scrapeMarkdown = async (options) => (await sdk.scrape(url, options)).markdown;
  assert.match(await scrapeMarkdown({ onlyMainContent: false }), /About the millers/);
  assert.equal((await scrapeMarkdown({ includeTags: ['.price'] })).trim(), 'A sack costs four pence.');
  assert.doesNotMatch(await scrapeMarkdown({ excludeTags: ['.price'] }), /four pence/);
});

test('the cache is used by default, and maxAge 0 bypasses it', async () => {
  const { sdk } = await createSdkClient(leafmill);
  const getCacheState = async (options) => (await sdk.scrape(`${site.origin}/cached`, options)).metadata.cacheState;
  assert.equal(await getCacheState(), 'miss');
  await waitUntil(async () => (await getCacheState()) === 'hit');
  const requestCount = site.countRequests('/cached');
  assert.equal(await getCacheState({ maxAge: 0 }), 'miss');
  assert.equal(site.countRequests('/cached'), requestCount + 1);
});

test('hints, null values and false flags are accepted', async () => {
  const { sdk } = await createSdkClient(leafmill);
  const document = await sdk.scrape(`${site.origin}/hinted`, {
    mobile: false,
    skipTlsVerification: true,
    removeBase64Images: true,
    fastMode: false,
    blockAds: true,
    storeInCache: true,
    maxAge: 14_400_000,
    proxy: 'auto',
    parsers: ['pdf'],
    integration: 'n8n',
    waitFor: 0,
    lockdown: false,
    redactPII: false,
    zeroDataRetention: false,
    futureSwitch: false,
    headers: null,
    actions: [],
    location: { country: 'DE', languages: ['de', 'en'] },
  });
  assert.equal(document.metadata.creditsUsed, 1);
  assert.match(document.warning, /location\.country/);
  assert.equal(site.requests.find((request) => request.url === '/hinted').headers['accept-language'], 'de, en');
});

test('an ignored option is reported only if it would have changed the result', async () => {
  const { sdk } = await createSdkClient(leafmill);
  const getWarning = async (options) => (await sdk.scrape(url, options)).warning;
  assert.match(await getWarning({ removeBase64Images: false }), /^removeBase64Images: false had no effect/);
  assert.equal(await getWarning({ removeBase64Images: false, formats: ['links'] }), undefined);
  assert.equal(await getWarning({ removeBase64Images: true, skipTlsVerification: true, blockAds: false }), undefined);

  await using untrustedSite = await startTlsSite(await createCertificate(['127.0.0.1']));
  const targetUrl = `https://127.0.0.1:${untrustedSite.port}/`;
  const message = /certificate is not trusted.* skipTlsVerification has no effect/;
  await assert.rejects(sdk.scrape(targetUrl, { skipTlsVerification: true }), { message });
  const { id } = await sdk.batchScrape([targetUrl], { pollInterval: 0.1 });
  assert.match((await sdk.getBatchScrapeErrors(id)).errors[0].error, message);
});

test('an unsupported option or route returns 400 with its name and is not charged', async () => {
  const { sdk, sendRequest, getAccount } = await createSdkClient(leafmill);
  for (const [options, expectedPattern] of [
    [{ formats: ['markdown', 'summary'] }, /LEAFMILL_LLM_URL/],
    [{ formats: ['branding'] }, /"branding" is not supported/],
    [{ proxy: 'stealth' }, /proxy is not supported.*stealth/],
    [{ zeroDataRetention: true }, /zeroDataRetention is not supported/],
    [{ headers: { 'User-Agent': 'Chrome' } }, /User-Agent/],
    [{ parsers: [] }, /base64/],
    [{ parsers: [{ type: 'pdf', mode: 'ocr' }] }, /mode is not supported/],
    [{ includeTags: ['p['] }, /includeTags\[0\]/],
    [{ futureSwitch: true }, /futureSwitch/],
    [
      Object.fromEntries(
        Array(300)
          .keys()
          .map((index) => [index, 1]),
      ),
      /more than 200 fields/,
    ],
  ]) {
    await assert.rejects(sdk.scrape(url, options), { status: 400, message: expectedPattern });
  }
  await assert.rejects(sdk.search('rye'), { status: 400, message: /LEAFMILL_SEARXNG_URL/ });
  await assert.rejects(sdk.startExtract({ urls: [url], prompt: 'x' }), { status: 400, message: /extract is not/ });
  await assert.rejects(sdk.crawlParamsPreview(url, 'x'), { status: 400, message: /params-preview is not/ });
  await assert.rejects(sdk.startCrawl(url, { prompt: 'x' }), { status: 400, message: /prompt is not/ });
  await assert.rejects(sdk.v1.scrapeUrl(url), { message: /POST \/v1\/scrape is not supported/ });
  assert.match((await sendRequest('POST', '/v2/crawl', { url, ignoreRobotsTxt: true })).body.error, /obeys robots/);
  for (const body of ['{', '[]', '', '{"url": 5}']) {
    assert.partialDeepStrictEqual(await sendRequest('POST', '/v2/scrape', body), {
      status: 400,
      body: { success: false },
    });
  }
  assert.partialDeepStrictEqual(await sendRequest('GET', '/v2/nothing'), { status: 404, body: { success: false } });
  assert.equal((await getAccount()).spent, 0);
});

test('failures are not charged, and the SDK does not retry them', async () => {
  const { sdk, getAccount } = await createSdkClient(leafmill);
  const scrapePath = (path, options) => sdk.scrape(site.origin + path, options);
  await assert.rejects(scrapePath('/gone'), { status: 400, code: 'fetch_failed', details: { statusCode: 404 } });
  await assert.rejects(scrapePath('/refused'), { status: 400, code: 'target_refused' });
  await assert.rejects(scrapePath('/private'), { status: 400, code: 'blocked_by_robots' });
  await assert.rejects(scrapePath('/hangs', { timeout: 1000 }), { status: 408, code: 'SCRAPE_TIMEOUT' });
  assert.deepEqual(
    [site.countRequests('/gone'), site.countRequests('/refused'), (await getAccount()).spent],
    [1, 1, 0],
  );
  await assert.rejects(createClients(leafmill.origin, 'wrong').sdk.scrape(url), { status: 401 });
  await assert.rejects((await createSdkClient(leafmill, { credits: 0 })).sdk.scrape(url), { status: 402 });
});

test('100 concurrent scrapes succeed on an account with a concurrency limit of 5', async () => {
  const { sdk, getAccount } = await createSdkClient(leafmill, { concurrency: 5 });
  const deferredRoute = createDeferredRoute();
  let activeCount = 0;
  let maxActiveCount = 0;
  site.routes['/many'] = (req, res) => {
    activeCount++;
    maxActiveCount = Math.max(maxActiveCount, activeCount);
    res.once('finish', () => activeCount--);
    deferredRoute.route(req, res);
  };
  const documentsPromise = Promise.all(
    Array.from({ length: 100 }, (_, index) => sdk.scrape(`${site.origin}/many?n=${index}`)),
  );
  await waitUntil(() => activeCount === 5);
  assert.deepEqual(await sdk.getConcurrency(), { concurrency: 5, maxConcurrency: 5 });
  deferredRoute.release();
  const documents = await documentsPromise;
  documents.forEach(({ markdown }, index) => assert.ok(markdown.includes(`many?n=${index}\n`)));
  assert.equal(maxActiveCount, 5);
  assert.ok(documents.some(({ metadata }) => metadata.concurrencyLimited && metadata.concurrencyQueueDurationMs > 0));
  assert.equal((await getAccount()).spent, 100);
});

test('reports current and historical credit usage', async () => {
  const { sdk, key } = await createSdkClient(leafmill, { credits: 50 });
  await Promise.all([sdk.scrape(url), sdk.scrape(url)]);
  assert.partialDeepStrictEqual(await sdk.getCreditUsage(), { remainingCredits: 48, planCredits: 50 });
  const [period] = (await sdk.getCreditUsageHistorical(true)).periods;
  assert.ok(key.startsWith(period.apiKey) && period.apiKey.length < 12);
  assert.ok(Date.parse(period.startDate) <= Date.now() && Date.now() < Date.parse(period.endDate));
  assert.deepEqual(
    (await sdk.getCreditUsageHistorical()).periods.map(({ creditsUsed }) => creditsUsed),
    [2],
  );
  const unmeteredAccount = await createAccountWithKey(leafmill.store.accounts, 'unmetered', undefined, 1);
  assert.ok(
    (await createClients(leafmill.origin, unmeteredAccount.key).sdk.getCreditUsage()).remainingCredits > 1_000_000,
  );
});

test('a request with Upgrade: h2c is served over HTTP/1.1', async () => {
  const { key } = await createSdkClient(leafmill);
  site.routes['/java'] = buildArticleHtml('From Java');
  const headers = { authorization: `Bearer ${key}`, connection: 'Upgrade', upgrade: 'h2c' };
  const clientRequest = request(`${leafmill.origin}/v2/scrape`, { method: 'POST', headers });
  const [response] = await once(clientRequest.end(JSON.stringify({ url: `${site.origin}/java` })), 'response');
  assert.match((await json(response)).data.markdown, /From Java/);
});
