import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { startService } from '../../src/server/roles.ts';
import { readSettings } from '../../src/core/settings.ts';
import { createAccountWithKey } from '../../src/accounts/api-keys.ts';
import { errorOnlyLogger, storeFactories } from './stores.ts';

export const testEnv = { PORT: '0', LEAFMILL_ALLOW_NETWORKS: '127.0.0.0/8', LEAFMILL_TABS: '3', LEAFMILL_THREADS: '2' };

/** Polls `probe` every 20 ms and returns its first truthy result. Throws after `timeoutMs`. */
export async function waitUntil(probe, description = String(probe), timeoutMs = 60_000) {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    const value = await probe();
    if (value) return value;
    if (Date.now() > deadline) throw new Error(`Timed out after ${timeoutMs} ms waiting for ${description}`);
    await sleep(20);
  }
}

/** Creates a Reader API client. `call` and `read` return `{ status, headers, body }`; a JSON body is parsed. */
export function createReaderClient(origin, key) {
  async function sendRequest(method, path, jsonBody, { headers, ...init } = {}) {
    const response = await fetch(`${origin}/api/v1${path}`, {
      method,
      body: jsonBody && JSON.stringify(jsonBody),
      headers: { authorization: `Bearer ${key}`, 'content-type': 'application/json', ...headers },
      ...init,
    });
    const isJson = response.headers.get('content-type')?.startsWith('application/json');
    return {
      status: response.status,
      headers: response.headers,
      body: await (isJson ? response.json() : response.text()),
    };
  }

  async function submitJob(kind, params) {
    const { status, body } = await sendRequest('POST', `/${kind}`, params);
    if (status !== 202)
      throw new Error(`POST /api/v1/${kind} returned status ${status}, expected 202: ${JSON.stringify(body)}`);
    return body.id;
  }

  /** Follows the cursor until the job ends. Returns the final job status with all results. */
  async function collectJobResults(id) {
    const results = [];
    for (let cursor = ''; ;) {
      const { body } = await sendRequest('GET', `/jobs/${id}?cursor=${cursor}`);
      results.push(...body.results);
      if (body.cursor === null) return { ...body, results };
      if (body.results.length === 0) await sleep(20);
      cursor = body.cursor;
    }
  }

  return {
    key,
    call: sendRequest,
    startJob: submitJob,
    waitForJob: collectJobResults,
    read: (url, query = {}, init) =>
      sendRequest('GET', `/read?${new URLSearchParams({ url, ...query })}`, undefined, init),
    getAccount: async () => (await sendRequest('GET', '/account')).body,
    runJob: async (kind, params) => collectJobResults(await submitJob(kind, params)),
    getJobStatus: async (id) => (await sendRequest('GET', `/jobs/${id}?limit=0`)).body,
  };
}

/**
 * Starts the service in this process on an empty store. `browser` enables the browser role, `env` adds settings, and
 * `wrap` may decorate the store. `createUser` creates an account and returns its client.
 */
export async function startLeafmill({
  store: kind = 'sqlite',
  browser = false,
  env = {},
  budgets,
  wrap,
  log = errorOnlyLogger,
} = {}) {
  const store = await storeFactories[kind](budgets);
  const roles = ['gateway', 'static', ...(browser ? ['browser'] : [])];
  const service = await startService(readSettings({ ...testEnv, ...env }), roles, wrap?.(store) ?? store, log);
  const origin = `http://127.0.0.1:${service.port}`;
  const close = async () => {
    await service.stop();
    await store[Symbol.asyncDispose]();
  };
  return {
    origin,
    store,
    async createUser({ credits = 10_000, concurrency = 10, name = randomUUID() } = {}) {
      const { key } = await createAccountWithKey(store.accounts, name, credits, concurrency);
      return { name, ...createReaderClient(origin, key) };
    },
    close,
    [Symbol.asyncDispose]: close,
  };
}
