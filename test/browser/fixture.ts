import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { channel } from 'node:diagnostics_channel';
import { after } from 'node:test';
import { ensureChromium } from '../../src/browser/chromium/install.ts';
import { type BrowserPoolSettings, startBrowserPool } from '../../src/browser/pool.ts';
import type { EgressConfig } from '../../src/net/egress/dialer.ts';
import { AddressGuard } from '../../src/net/egress/guard.ts';
import { sampleText } from '../support/site.ts';

export const userAgent = 'Leafmill/0.0 (+http://127.0.0.1/bot)';
export const errorOnlyLogger = { info() {}, warn() {}, error: (fields, message) => console.error(message, fields) };

/** A script that inserts the main content into the app shell. */
export const insertContentScript = `app.innerHTML = '<h1>The mill</h1><p>${sampleText}</p>';`;
/** Returns a script that appends a paragraph. `text` is split in two, so that the script's source does not match it. */
export const buildAppendScript = (text) =>
  `app.insertAdjacentHTML('beforeend', '<p>${text.slice(0, 2)}' + '${text.slice(2)}</p>');`;
export const createScriptRoute = (body, headers = {}) => ({
  headers: { 'content-type': 'text/javascript', ...headers },
  body,
});
/** A route handler that sends no response. */
export const neverRespond = () => {};

/** Receives each request and its result. `npm run check:lightpanda` compares them between the engines. */
export const renderChannel = channel('leafmill:test:render');

type PoolOverrides = Partial<BrowserPoolSettings> & { egressOverrides?: Partial<EgressConfig> };

/** Creates an in-memory render queue. `render` enqueues a request, and `releaseReasons` lists each return to the queue. */
function createRenderSource() {
  const tasks = [];
  const releaseReasons = [];
  let notifyPool;
  const enqueueTask = (task) => {
    tasks.push({ ...task, token: randomUUID() });
    notifyPool();
  };
  return {
    releaseReasons,
    claimRender: async () => tasks.shift(),
    subscribe(listener) {
      notifyPool = listener;
      return new DisposableStack();
    },
    render(request, signal) {
      const { promise, resolve } = Promise.withResolvers<any>();
      const release = (reason) => {
        releaseReasons.push(reason);
        enqueueTask(task);
      };
      const task = { request, signal, finish: resolve, release };
      enqueueTask(task);
      return promise;
    },
  };
}

export async function startPool({ egressOverrides, ...settings }: PoolOverrides = {}) {
  const chromium = await ensureChromium(process.env.LEAFMILL_CHROMIUM, errorOnlyLogger);
  assert.ok(chromium.ok, chromium.failure?.message);
  const source = createRenderSource();
  const pool = await startBrowserPool({
    source,
    chromiumPath: chromium.path,
    lightpandaPath: process.env.LEAFMILL_LIGHTPANDA,
    maxTabs: 4,
    egress: { guard: new AddressGuard(['127.0.0.0/8']), userAgent, ...egressOverrides },
    log: errorOnlyLogger,
    checkNavigation: async () => undefined,
    ...settings,
  });

  /** Fetches the document at `url` as the static fetch would, and renders it in the pool. */
  async function renderUrl(
    url,
    { account = 'a', headers = {}, timeoutMs = 30_000, document, signal, ...options } = {},
  ) {
    const response = await fetch(url);
    const fetchedDocument = {
      url,
      status: response.status,
      headers: Object.fromEntries(response.headers.entries().filter(([name]) => !/^(set-cookie|transfer-)/.test(name))),
      cookies: [],
      body: await response.bytes(),
      ...document,
    };
    const request = {
      account,
      document: fetchedDocument,
      headers,
      headersOrigin: new URL(url).origin,
      options,
      timeoutMs,
    };
    const result = await source.render(request, signal ?? AbortSignal.timeout(timeoutMs));
    renderChannel.publish({ request, result });
    return result;
  }

  /** Asserts that the render of `url` succeeds, and returns its HTML without script elements. */
  async function renderHtml(url, options) {
    const result = await renderUrl(url, options);
    assert.ok(result.ok, result.failure?.message);
    return result.html.replaceAll(/<script.*?<\/script>/gs, '');
  }

  return { pool, source, renderUrl, renderHtml, [Symbol.asyncDispose]: () => pool.close() };
}

/** Starts a pool that is closed after the last test of the file. */
export async function startSharedPool(overrides?: PoolOverrides) {
  const fixture = await startPool(overrides);
  after(() => fixture.pool.close());
  return fixture;
}
