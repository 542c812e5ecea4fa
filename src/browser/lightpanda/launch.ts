import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { getCACertificates } from 'node:tls';
import pRetry from 'p-retry';
import type { EgressConfig } from '../../net/egress/dialer.ts';
import { WebSocketConnection } from '../cdp/web-socket.ts';
import type { Browser, Target } from '../engine.ts';
import { spawnBrowser, type SpawnedBrowser } from '../spawn.ts';

const launchTimeoutMs = 60_000;
/** How long Lightpanda may take to dispose of a browser context, before its connection is closed instead. */
const disposeTimeoutMs = 1000;
const socketName = 'cdp';
/** Runs the program in `$0`, and kills its process group when file descriptor 3 closes. Lightpanda would outlive us. */
const supervisorScript = '{ read _ <&3; kill -9 0; } & exec "$0" "$@"';

export interface LightpandaOptions {
  lightpandaPath: string;
  proxyUrl: string;
  egress: Pick<EgressConfig, 'userAgent' | 'extraCertificates'>;
  maxTabs: number;
}

/** Converts `Mozilla/5.0 (compatible; PRODUCT; +URL)` to `PRODUCT (+URL)`, because Lightpanda forbids the prefix. The URL is optional. */
export function removeMozillaPrefix(userAgent: string): string {
  return userAgent
    .replace(/^Mozilla\/5\.0 \(compatible; ([^;]+); /, '$1 (')
    .replace(/^Mozilla\/5\.0 \(compatible; (.+)\)$/, '$1');
}

function buildArgs({ proxyUrl, egress, maxTabs }: LightpandaOptions, profileDirectory: string): string[] {
  const options: Record<string, string | number> = {
    // A TCP port would be reachable by other users, and by pages if loopback addresses are allowed.
    'unix-socket': join(profileDirectory, socketName),
    'http-proxy': proxyUrl,
    'user-agent': removeMozillaPrefix(egress.userAgent),
    // Style sheets determine which text is hidden.
    'load-resources': 'stylesheet',
    // The connection of a hung page remains open until the watchdog ends its script.
    'cdp-max-connections': maxTabs * 2,
    'watchdog-ms': 10_000,
    // One message contains the whole document.
    'cdp-max-message-size': 2 ** 28,
    'http-max-concurrent': 20 * maxTabs,
    'ws-max-concurrent': 8 * maxTabs,
    'log-level': 'fatal',
  };
  if (egress.extraCertificates) {
    options['ca-cert'] = join(profileDirectory, 'ca.pem');
    writeFileSync(options['ca-cert'], [...getCACertificates(), egress.extraCertificates].join('\n'));
  }
  return [
    'serve',
    '--disable-metrics',
    ...Object.entries(options).flatMap(([name, value]) => [`--${name}`, `${value}`]),
  ];
}

/** Starts Lightpanda and connects to it. Rejects with its exit status and error output. */
export async function launchLightpanda(options: LightpandaOptions): Promise<Browser> {
  const { lightpandaPath } = options;
  const lightpanda = spawnBrowser({
    name: 'Lightpanda',
    path: '/bin/sh',
    // It runs untrusted code, so it must not inherit the service's secrets, or a `no_proxy` variable.
    env: { LIGHTPANDA_DISABLE_TELEMETRY: 'true', PATH: process.env['PATH'], TZ: process.env['TZ'] },
    getArgs: (profileDirectory) => ['-c', supervisorScript, lightpandaPath, ...buildArgs(options, profileDirectory)],
  });
  const exitController = new AbortController();
  void lightpanda.terminationPromise.then(() => exitController.abort());
  const socketPath = join(lightpanda.profileDirectory, socketName);
  try {
    const connection = await pRetry(() => WebSocketConnection.open(socketPath), {
      retries: Infinity,
      minTimeout: 5,
      maxTimeout: 50,
      maxRetryTime: launchTimeoutMs,
      signal: exitController.signal,
    });
    return createBrowser(lightpanda, socketPath, connection);
  } catch (cause) {
    lightpanda.kill();
    const termination = await lightpanda.terminationPromise;
    throw new Error(`Lightpanda could not be started from ${lightpandaPath} (LEAFMILL_LIGHTPANDA) ${termination}`, {
      cause,
    });
  }
}

/** A connection has one browser context at a time. It is reused, because its V8 isolate retains the compiled scripts. */
function createBrowser(lightpanda: SpawnedBrowser, socketPath: string, firstConnection: WebSocketConnection): Browser {
  const idleConnections = [firstConnection];
  const exitPromise = lightpanda.terminationPromise.then(() => {});

  async function createTarget(): Promise<Target> {
    const connection = idleConnections.pop() ?? (await WebSocketConnection.open(socketPath));
    const { browserSession } = connection;
    try {
      const [{ browserContextId }] = await Promise.all([
        browserSession.send('Target.createBrowserContext', {}),
        // The previous page's setting applies to the connection, and would divert the events to a second session.
        browserSession.send('Target.setAutoAttach', { autoAttach: false, waitForDebuggerOnStart: false }),
      ]);
      const { targetId } = await browserSession.send('Target.createTarget', { url: 'about:blank', browserContextId });
      async function close(): Promise<void> {
        using _timer = setTimeout(() => connection.close(), disposeTimeoutMs);
        await browserSession.send('Target.disposeBrowserContext', { browserContextId });
        idleConnections.push(connection);
      }
      return { targetId, cdp: await connection.attachSession(targetId), close };
    } catch (error) {
      connection.close();
      throw error;
    }
  }

  return {
    engine: 'lightpanda',
    exitPromise,
    createTarget,
    listProcesses: async () => [{ pid: lightpanda.processGroupId!, isRenderer: true }],
    kill: () => lightpanda.kill(),
    close() {
      lightpanda.kill();
      return exitPromise;
    },
  };
}
