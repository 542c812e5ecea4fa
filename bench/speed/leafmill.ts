import { once } from 'node:events';
import { mkdtempDisposable } from 'node:fs/promises';
import { type IncomingMessage, request } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { json } from 'node:stream/consumers';
import { createAccount, startRole } from '../../test/support/processes.ts';
import { startRedis } from '../../test/support/redis.ts';
import { type PageResult, type Candidate, readPages, type Workload } from './workload.ts';

export interface Leafmill extends Candidate {
  origin: string;
  key: string;
  /** Returns the page's Markdown from `GET /api/v1/read`. */
  read(url: string): Promise<string>;
}

interface ResponseBody {
  id: string;
  url?: string;
  content?: string;
  error?: { message: string };
}

/** The benchmark runs the build, as users do. Running the source loads a TypeScript parser in every thread. */
const builtCliPath = join(import.meta.dirname, '../../dist/cli.js');

/** Starts Leafmill with a metered account: `leafmill serve` for `sqlite`, or one process per role for `redis`. */
export async function startLeafmill(
  store: 'sqlite' | 'redis',
  {
    concurrency,
    staticOnly = false,
    lightpandaPath,
  }: { concurrency: number; staticOnly?: boolean; lightpandaPath?: string },
): Promise<Leafmill> {
  await using stack = new AsyncDisposableStack();
  const dataDirectory = stack.use(await mkdtempDisposable(join(tmpdir(), 'leafmill-bench-')));
  const env = {
    LEAFMILL_DATA_DIR: dataDirectory.path,
    LEAFMILL_TABS: String(concurrency),
    LEAFMILL_HOST_CONCURRENCY: String(concurrency),
    LEAFMILL_LIGHTPANDA: lightpandaPath,
    LEAFMILL_THREADS: '',
    // Forwarded to allow profiling with --cpu-prof.
    NODE_OPTIONS: process.env['NODE_OPTIONS'],
    ...(store === 'redis' && { REDIS_URL: stack.use(await startRedis('--appendonly', 'yes')).url }),
  };
  const key = await createAccount(env, 'bench', { credits: 1_000_000, concurrency });
  const roles = store === 'redis' ? [['gateway'], ['worker', 'static'], ['worker', 'browser']] : [['serve']];
  const [gateway] = await Promise.all(
    roles.map(async (role) =>
      stack.adopt(await startRole(role, env, builtCliPath), (roleProcess) => roleProcess.stop()),
    ),
  );

  // Uses node:http because the client shares the CPU cores with the service, and fetch uses more CPU time.
  async function sendRequest(
    path: string,
    { body, accept = 'application/json' }: { body?: object; accept?: string } = {},
  ) {
    const headers = { authorization: `Bearer ${key}`, 'content-type': 'application/json', accept };
    const clientRequest = request(`${gateway!.origin}/api/v1${path}`, { method: body ? 'POST' : 'GET', headers });
    const [response] = (await once(clientRequest.end(body && JSON.stringify(body)), 'response')) as [IncomingMessage];
    if (response.statusCode! >= 300) {
      const { error } = (await json(response)) as ResponseBody;
      throw new Error(`/api/v1${path} returned status ${response.statusCode}: ${error?.message}`);
    }
    return response;
  }

  async function readPage(url: string): Promise<string> {
    const query = new URLSearchParams({ url, ...(staticOnly && { render: 'never' }) });
    return ((await json(await sendRequest(`/read?${query}`))) as ResponseBody).content!;
  }

  async function crawlSite(
    { start, limit }: NonNullable<Workload['crawl']>,
    onResult: (result: PageResult) => void,
  ): Promise<void> {
    const { id } = (await json(
      await sendRequest('/crawl', { body: { url: start, max_pages: limit } }),
    )) as ResponseBody;
    for await (const line of createInterface(await sendRequest(`/jobs/${id}`, { accept: 'application/x-ndjson' }))) {
      const { url, content = '' }: ResponseBody = JSON.parse(line);
      if (url) onResult({ url, markdown: content });
    }
  }

  const resources = stack.move();
  return {
    origin: gateway!.origin,
    key,
    read: readPage,
    run: (workload, onResult) =>
      workload.crawl
        ? crawlSite(workload.crawl, onResult)
        : readPages(workload.pages, concurrency, ({ url }) => readPage(url), onResult),
    [Symbol.asyncDispose]: () => resources.disposeAsync(),
  };
}
