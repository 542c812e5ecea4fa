import assert from 'node:assert/strict';
import { after, mock, test } from 'node:test';
import { Ajv2020 } from 'ajv/dist/2020.js';
import addFormats from 'ajv-formats';
import express from 'express';
import { parseHTML } from 'linkedom';
import PDFDocument from 'pdfkit';
import { startLeafmill } from '../support/leafmill.ts';
import { startMockLlm } from '../support/mock-llm.ts';
import { startMockSearxng } from '../support/mock-searxng.ts';
import { buildArticleHtml, sampleText, startSite } from '../support/site.ts';
import { adminToken } from './admin-client.ts';

const pdfDocument = new PDFDocument().text(sampleText);
pdfDocument.end();
const pdf = Buffer.concat(await pdfDocument.toArray());
const site = await startSite({
  '/robots.txt': { headers: {}, body: 'User-agent: *\nDisallow: /private' },
  '/': buildArticleHtml('Mill', '<a href="/a">Rye</a> <a href="/gone">Oats</a> <img src="/wheel.png" alt="Wheel">'),
  '/a': buildArticleHtml('Rye'),
  '/report.pdf': { headers: { 'content-type': 'application/pdf' }, body: pdf },
  '/film': { headers: { 'content-type': 'video/mp4' }, body: Buffer.alloc(100) },
  '/closed': { status: 403 },
  '/held': () => {},
});
const llm = await startMockLlm();
const searxng = await startMockSearxng(() => [`${site.origin}/a`, `${site.origin}/closed`]);

// Express does not expose a router's mount path, so record the calls to `use`.
const routerUseSpy = mock.method(express.Router.prototype, 'use');
const leafmill = await startLeafmill({
  browser: true,
  env: { LEAFMILL_ADMIN_TOKEN: adminToken, ...llm.env, ...searxng.env },
});
routerUseSpy.mock.restore();
after(async () => {
  await Promise.all([site.close(), llm.close(), searxng.close()]);
  await leafmill.close();
});

const user = await leafmill.createUser();
const document = await (await fetch(`${leafmill.origin}/openapi.json`)).json();
const operations = new Map(
  Object.entries(document.paths).flatMap(([path, item]) =>
    Object.entries(item).map(([method, operation]) => [`${method.toUpperCase()} ${path}`, operation]),
  ),
);

/** Defaults `additionalProperties` to false in every object schema, so that an undocumented field fails validation. */
function buildStrictSchema(schema) {
  const json = JSON.stringify(schema).replaceAll('#/components/schemas/', '');
  return JSON.parse(json, (_, value) => (value?.type === 'object' ? { additionalProperties: false, ...value } : value));
}

const ajv = addFormats(new Ajv2020({ allowUnionTypes: true, formats: { binary: true } }));
for (const [name, schema] of Object.entries(document.components.schemas))
  ajv.addSchema(buildStrictSchema(schema), name);
const assertMatchesSchema = (schema, value, label) =>
  assert.ok(ajv.validate(buildStrictSchema(schema), value), `${label}: ${ajv.errorsText()}`);

const coveredRoutes = new Set();

/** Sends a request, asserts `status`, and validates the JSON request body and the response against the document. */
async function callOperation(route, status, { json, body, query = {}, key, headers, ...params } = {}) {
  const operation = operations.get(route);
  const [method, template] = route.split(' ');
  if (json && status < 400) assertMatchesSchema(operation.requestBody.content['application/json'].schema, json, route);
  key ??= template.startsWith('/admin') ? adminToken : user.key;
  const path = template.replaceAll(/\{(\w+)\}/g, (_, name) => params[name]);
  const response = await fetch(`${leafmill.origin}${path}?${new URLSearchParams(query)}`, {
    method,
    redirect: 'manual',
    body: body ?? JSON.stringify(json),
    headers: { authorization: `Bearer ${key}`, ...(json && { 'content-type': 'application/json' }), ...headers },
  });
  const text = await response.text();
  assert.equal(response.status, status, `${route}: ${text}`);
  const { description, content } = operation.responses[status] ?? assert.fail(`${route} does not list ${status}`);
  if (status < 400) coveredRoutes.add(route);
  if (!content) return undefined;
  const type = response.headers.get('content-type').split(';')[0];
  const responseBody = type === 'application/json' ? JSON.parse(text) : text;
  assertMatchesSchema((content[type] ?? assert.fail(`${route} does not list ${type}`)).schema, responseBody, route);
  if (status >= 400 && responseBody.error.code)
    assert.ok(description.includes(responseBody.error.code), `${route}: ${text}`);
  return responseBody;
}

test('the document lists exactly the routes of the app', () => {
  const getMountPrefix = (router) =>
    routerUseSpy.mock.calls.find(({ arguments: [, mountedRouter] }) => mountedRouter === router)?.arguments[0];
  const listRoutes = (router, prefix) =>
    router.stack.flatMap(({ route, handle }) => {
      if (!route)
        return handle.stack ? listRoutes(handle, prefix + (getMountPrefix(handle)?.replace?.(/\/$/, '') ?? '')) : [];
      const methods =
        route.methods._all || Object.keys(route.methods).length > 5 ? ['post'] : Object.keys(route.methods);
      const paths = [route.path].flat().map((path) => prefix + path.replaceAll(/:(\w+)/g, '{$1}'));
      return methods.flatMap((method) => paths.map((path) => `${method.toUpperCase()} ${path}`));
    });
  const root = routerUseSpy.mock.calls.find(({ arguments: [path] }) => path === '/api/v1').this;
  assert.deepEqual(new Set(listRoutes(root, '')), new Set(operations.keys()));
});

test('schemas are valid, operation ids are unique, and examples match their schemas', () => {
  assert.deepEqual([document.openapi, document.servers], ['3.1.0', [{ url: leafmill.origin }]]);
  assert.equal(new Set(operations.values().map(({ operationId }) => operationId)).size, operations.size);
  for (const [route, { parameters, requestBody }] of operations) {
    for (const { schema, example } of [...parameters, ...Object.values(requestBody?.content ?? {})]) {
      assert.ok(ajv.validateSchema(schema), route);
      if (example) assertMatchesSchema(schema, example, route);
    }
  }
  const timeout = operations.get('GET /api/v1/read').parameters.find(({ name }) => name === 'timeout');
  assert.deepEqual(timeout.schema, { type: 'number', exclusiveMinimum: 0, maximum: 60, default: 30 });
});

/** The scenarios that the coverage test depends on. Each runs at most once. */
const scenarios = [];

/** Registers `scenario` as a test and in `scenarios`, so that the coverage test also passes when it runs alone. */
function testScenario(title, scenario) {
  let resultPromise;
  const runOnce = () => {
    resultPromise ??= scenario();
    return resultPromise;
  };
  scenarios.push(runOnce);
  test(title, runOnce);
}

testScenario('Reader API page responses match their schemas', async () => {
  const url = site.origin;
  await callOperation('GET /api/v1/read', 200, { query: { url, max_chars: 10 } });
  await callOperation('GET /api/v1/read', 200, { query: { url }, headers: { accept: 'text/markdown' } });
  await callOperation('POST /api/v1/read', 200, {
    json: { url, extras: ['text', 'html', 'raw_html', 'links', 'images'] },
  });
  await callOperation('POST /api/v1/read', 200, {
    json: { url: `${url}/report.pdf`, extras: ['pdf_pages', 'pdf_blocks'] },
  });
  await callOperation('POST /api/v1/parse', 200, { body: pdf });
  const actions = [{ type: 'scrape' }, { type: 'screenshot' }, { type: 'executeJavascript', script: '1 + 1' }];
  const renderedPage = await callOperation('POST /api/v1/read', 200, {
    json: { url, screenshot: 'viewport', actions, timeout: 60 },
  });
  const { pathname, searchParams } = new URL(renderedPage.screenshot);
  const [, , prefix, name] = pathname.split('/');
  await callOperation('GET /files/{folder}/{name}', 200, { folder: prefix, name, query: searchParams });
  await callOperation('GET /files/{folder}/{name}', 404, { folder: prefix, name });
});

testScenario('Reader API error responses match their schemas', async () => {
  for (const [status, path] of [
    [403, '/private'],
    [422, '/film'],
    [502, '/closed'],
    [502, '/gone'],
  ])
    await callOperation('GET /api/v1/read', status, { query: { url: site.origin + path } });
  await callOperation('GET /api/v1/read', 504, { query: { url: `${site.origin}/held`, timeout: 0.2 } });
  await callOperation('GET /api/v1/read', 400, { query: { url: 'ftp://127.0.0.1/' } });
  await callOperation('GET /api/v1/read', 400);
  await callOperation('POST /api/v1/crawl', 402, {
    json: { url: site.origin },
    key: (await leafmill.createUser({ credits: 0 })).key,
  });
  await callOperation('GET /api/v1/jobs/{id}', 404, { id: 'none' });
  for (const [route, { security }] of operations)
    if (security.length > 0) await callOperation(route, 401, { key: 'wrong' });
});

testScenario('Reader API job and account responses match their schemas', async () => {
  const url = site.origin;
  for (const [kind, json] of Object.entries({
    batch: { urls: [url, `${url}/closed`] },
    crawl: { url },
    map: { url },
  })) {
    const { id } = await callOperation(`POST /api/v1/${kind}`, 202, { json });
    await callOperation('GET /api/v1/jobs/{id}', 200, { id, headers: { accept: 'application/x-ndjson' } });
    assert.ok((await callOperation('GET /api/v1/jobs/{id}', 200, { id })).results.length > 0);
  }
  const { id } = await callOperation('POST /api/v1/batch', 202, { body: `${url}/held` });
  assert.equal((await callOperation('GET /api/v1/jobs', 200)).jobs.length, 1);
  await callOperation('DELETE /api/v1/jobs/{id}', 200, { id });
  await callOperation('POST /api/v1/jobs/{id}/download-token', 201, { id });
  for (const format of ['zip', 'ndjson'])
    await callOperation('GET /api/v1/jobs/{id}/download', 200, { id, query: { format } });
  const retry = await callOperation('POST /api/v1/jobs/{id}/retry', 202, { id, json: {} });
  await callOperation('DELETE /api/v1/jobs/{id}', 200, { id: retry.id });
  const trackedJob = await callOperation('POST /api/v1/batch', 202, { json: { urls: [url], track_changes: 'docs' } });
  await user.waitForJob(trackedJob.id);
  assert.equal((await callOperation('GET /api/v1/jobs/{id}', 200, { id: trackedJob.id })).changes.new, 1);
  assert.equal((await callOperation('GET /api/v1/baselines', 200)).baselines.length, 1);
  for (const status of [200, 404]) await callOperation('DELETE /api/v1/baselines/{name}', status, { name: 'docs' });
  for (const path of ['', '/usage', '/keys']) await callOperation(`GET /api/v1/account${path}`, 200);
  const createdKey = await callOperation('POST /api/v1/account/keys', 201, { json: { label: 'spare' } });
  await callOperation('DELETE /api/v1/account/keys/{id}', 200, { id: createdKey.id });
});

testScenario('admin API responses match their schemas', async () => {
  const accountPath = '/admin/v1/accounts/{name}';
  const name = 'shop';
  for (const status of [201, 409])
    await callOperation('POST /admin/v1/accounts', status, { json: { name, unmetered: true } });
  for (const path of ['/admin/v1/accounts', accountPath, `${accountPath}/usage`])
    await callOperation(`GET ${path}`, 200, { name });
  await callOperation(`GET ${accountPath}`, 404, { name: 'nobody' });
  await callOperation(`PATCH ${accountPath}`, 200, { name, json: { concurrency: 2 } });
  for (const [status, credits] of [
    [200, 1],
    [409, 2],
    [400, -1],
  ])
    await callOperation(`POST ${accountPath}/grants`, status, { name, json: { id: 'one', credits } });
  const { id } = await callOperation(`POST ${accountPath}/keys`, 201, { name, json: {} });
  await callOperation(`DELETE ${accountPath}/keys/{id}`, 200, { name, id });
});

testScenario('tool API responses match their schemas', async () => {
  const json = { arguments: { url: site.origin } };
  for (const tool of ['scrape', 'crawl', 'map'])
    await callOperation(`POST /v1/tools/web_${tool}`, 200, { json, headers: { prefer: 'wait=60' } });
  await callOperation('POST /v1/tools/web_scrape', 502, { json: { arguments: { url: `${site.origin}/closed` } } });
  const asyncRequest = { json: { arguments: { url: `${site.origin}/held` } }, headers: { prefer: 'respond-async' } };
  const { id } = await callOperation('POST /v1/tools/web_crawl', 202, asyncRequest);
  for (const method of ['GET', 'DELETE']) await callOperation(`${method} /v1/tools/jobs/{id}`, 200, { id });
  await callOperation('PUT /v1/tools/provider', 200, { json: { base_url: site.origin, api_key: 'key' } });
  await callOperation('GET /v1/tools/provider', 200);
  await callOperation('DELETE /v1/tools/provider', 204);
  const headers = { accept: 'application/json, text/event-stream' };
  await callOperation('POST /mcp', 200, { json: { jsonrpc: '2.0', id: 1, method: 'tools/list' }, headers });
});

testScenario('Firecrawl API responses match their schemas', async () => {
  const url = site.origin;
  await callOperation('POST /v2/scrape', 200, { json: { url, formats: ['markdown', 'html', { type: 'links' }] } });
  await callOperation('POST /v2/scrape', 200, {
    json: { url: `${url}/report.pdf`, parsers: [{ type: 'pdf', blocks: true }] },
  });
  await callOperation('POST /v2/scrape', 400, { json: { url: `${url}/closed` } });
  await callOperation('POST /v2/map', 200, { json: { url } });
  const body = new FormData();
  body.set('file', new File([pdf], 'report.pdf'));
  await callOperation('POST /v2/parse', 200, { body });
  for (const [path, json] of Object.entries({ 'batch/scrape': { urls: [url, `${url}/gone`] }, crawl: { url } })) {
    const { id } = await callOperation(`POST /v2/${path}`, 200, { json });
    await user.waitForJob(id);
    for (const suffix of ['', '/errors']) await callOperation(`GET /v2/${path}/{id}${suffix}`, 200, { id });
    await callOperation(`DELETE /v2/${path}/{id}`, path === 'crawl' ? 409 : 200, { id });
  }
  const { id } = await callOperation('POST /v2/crawl', 200, { json: { url: `${url}/held` } });
  for (const route of operations.keys()) if (/^GET \/v2\/[^{]*$/.test(route)) await callOperation(route, 200);
  await callOperation('DELETE /v2/crawl/{id}', 200, { id });
  await callOperation('POST /v2/team/webhook-secret', 200, { json: {} });
});

testScenario('search results and language model outputs match their schemas', async () => {
  const read = { json: { prompt: 'The title.' }, summary: true, question: 'Which grain?' };
  await callOperation('POST /api/v1/read', 200, { json: { url: site.origin, ...read } });
  await callOperation('GET /api/v1/search', 200, { query: { query: 'rye' } });
  await callOperation('POST /api/v1/search', 200, { json: { query: 'rye', read } });
  await callOperation('POST /v2/search', 200, {
    json: { query: 'rye', sources: ['web', 'news'], scrapeOptions: { formats: ['summary'] } },
  });
  await callOperation('POST /v1/tools/web_search', 200, { json: { arguments: { query: 'rye', read_pages: true } } });
});

testScenario('responses of unauthenticated routes match their schemas', async () => {
  for (const path of ['healthz', 'readyz', 'metrics', 'bot', 'dashboard', 'docs', 'openapi.json'])
    await callOperation(`GET /${path}`, 200, { key: '' });
  await callOperation('GET /', 302);
  await callOperation('GET /dashboard/{file}', 200, { file: 'main.js' });
  await callOperation('GET /dashboard/{file}', 404, { file: '..%2Frouter.ts' });
});

test('the scenarios cover a successful response of every operation', async () => {
  for (const runScenario of scenarios) await runScenario();
  assert.deepEqual(new Set(operations.keys()).difference(coveredRoutes), new Set());
});

test('the docs page shows every operation, and has no broken fragment links', async () => {
  const page = parseHTML(await (await fetch(`${leafmill.origin}/docs`)).text()).document;
  const renderedRoutes = page.querySelectorAll('.route').map(({ textContent }) => textContent);
  assert.deepEqual(new Set(renderedRoutes), new Set(operations.keys()));
  const collectAttributeValues = (selector, name) =>
    new Set(page.querySelectorAll(selector).map((element) => element.getAttribute(name).replace('#', '')));
  assert.deepEqual(
    collectAttributeValues('[href^="#"]', 'href').difference(collectAttributeValues('[id]', 'id')),
    new Set(),
  );
  assert.match(
    page.querySelector('#read').textContent,
    /timeout\s+Seconds for the whole read\.\s+number, above 0, up to 60, default 30/,
  );
  assert.doesNotMatch(page.querySelector('main').textContent, /undefined|\[object/);
});
