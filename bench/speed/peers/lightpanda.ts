// Renders each page in a new Lightpanda context. The argument is the path of the binary.
import { once } from 'node:events';
import { mkdtempDisposable } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import pRetry from 'p-retry';
import { WebSocket } from 'ws';
import { spawnChild } from '../../../test/support/children.ts';
import { readPages, type TargetPage } from '../workload.ts';
import { concurrency, serveWorkloads, writeResult } from './peer.ts';

const pageTimeoutMs = 20_000;

await using directory = await mkdtempDisposable(join(tmpdir(), 'lightpanda-'));
const socketPath = join(directory.path, 'cdp.sock');
using _browser = spawnChild(
  process.argv[2]!,
  ['serve', '--unix-socket', socketPath, '--cdp-max-connections', String(concurrency), '--log-level', 'fatal'],
  { env: { ...process.env, LIGHTPANDA_DISABLE_TELEMETRY: 'true' }, stdio: ['ignore', 'ignore', 'inherit'] },
);

/** Opens a CDP connection. Lightpanda allows one context on each. */
async function openConnection() {
  const socket = new WebSocket(`ws+unix:${socketPath}:/`, { headers: { host: '127.0.0.1:9222' } });
  await once(socket, 'open');
  socket.on('message', (data: Buffer) => {
    const message = JSON.parse(data.toString());
    socket.emit(`cdp:${message.id ?? message.method}`, message);
  });
  const waitForMessage = async (idOrMethod: number | string) =>
    (await once(socket, `cdp:${idOrMethod}`, { signal: AbortSignal.timeout(pageTimeoutMs) }))[0];
  let lastId = 0;
  async function sendCommand(method: string, params: object, sessionId?: string) {
    lastId++;
    socket.send(JSON.stringify({ id: lastId, method, params, sessionId }));
    const { result, error } = await waitForMessage(lastId);
    if (error) throw new Error(`${method} failed: ${error.message}`);
    return result;
  }
  return { sendCommand, close: () => socket.close() };
}

/** Runs in the page. Resolves when the document or one of its shadow roots contains `text`. */
async function waitForText(text: string): Promise<void> {
  const hasText = (root: ParentNode): boolean =>
    root.textContent!.replaceAll(/\s+/g, ' ').includes(text) ||
    [...root.querySelectorAll('*')].some(({ shadowRoot }) => shadowRoot && hasText(shadowRoot));
  while (!hasText(document.body)) await new Promise((resolve) => setTimeout(resolve, 25));
}

const idleConnections = await Array.fromAsync({ length: concurrency }, () =>
  pRetry(openConnection, { minTimeout: 50 }),
);

async function readPage({ url, expected }: TargetPage): Promise<string> {
  await using stack = new AsyncDisposableStack();
  const { sendCommand } = stack.adopt(idleConnections.pop()!, (connection) => void idleConnections.push(connection));
  const { browserContextId } = await sendCommand('Target.createBrowserContext', {});
  stack.defer(() => sendCommand('Target.disposeBrowserContext', { browserContextId }));
  const { targetId } = await sendCommand('Target.createTarget', { url: 'about:blank', browserContextId });
  const { sessionId } = await sendCommand('Target.attachToTarget', { targetId, flatten: true });
  await sendCommand('Page.navigate', { url }, sessionId);
  const expression = `(${waitForText.toString()})(${JSON.stringify(expected)})`;
  await sendCommand('Runtime.evaluate', { expression, awaitPromise: true }, sessionId);
  return (await sendCommand('LP.getMarkdown', {}, sessionId)).markdown;
}

await serveWorkloads(({ pages }) => readPages(pages, concurrency, readPage, writeResult));
for (const connection of idleConnections) connection.close();
