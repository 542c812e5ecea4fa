import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { once } from 'node:events';
import { createRequire } from 'node:module';
import type { Server } from 'node:net';
import type * as Crawlee from '@crawlee/playwright';

/** Loads Crawlee, and closes the unauthenticated proxy that its import opens on every network interface. */
export async function loadCrawlee(): Promise<typeof Crawlee> {
  const channel = 'tracing:net.server.listen:asyncStart';
  const servers: Server[] = [];
  const recordServer = (message: unknown): void => void servers.push((message as { server: Server }).server);
  subscribe(channel, recordServer);
  // Load synchronously, so that no Leafmill server can start in between and be mistaken for Crawlee's.
  const crawlee: typeof Crawlee = createRequire(import.meta.url)('@crawlee/playwright');
  unsubscribe(channel, recordServer);
  for (const server of servers) {
    // Crawlee launches no browser until this event is emitted.
    await once(server, 'listening');
    server.close();
  }
  return crawlee;
}
