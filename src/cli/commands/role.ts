import { pino } from 'pino';
import { readSettings, type Settings } from '../../core/settings.ts';
import { version } from '../../core/version.ts';
import type { AccountStore } from '../../store/accounts.ts';
import { defaultConcurrency, createAccountWithKey } from '../../accounts/api-keys.ts';
import { openStore } from '../../server/open-store.ts';
import { type Role, startService } from '../../server/roles.ts';
import { printToStdout } from '../output.ts';

/** Runs a role until SIGTERM or SIGINT, and then drains it. */
export async function runRole(role: Role | 'serve'): Promise<void> {
  const settings = readSettings(process.env);
  if (role !== 'serve' && !settings.REDIS_URL) {
    throw new Error(
      'The roles of a cluster communicate through Redis: set REDIS_URL, or run "leafmill serve" for all in one.',
    );
  }
  const format = { timestamp: pino.stdTimeFunctions.isoTime, formatters: { level: (level: string) => ({ level }) } };
  const log = pino({ level: settings.LEAFMILL_LOG_LEVEL, base: { role, pid: process.pid }, ...format }, process.stderr);
  const store = await openStore(settings, log, 60_000);
  const service = await startService(
    settings,
    role === 'serve' ? ['gateway', 'static', 'browser'] : [role],
    store,
    log,
  );
  const { promise: exitSignal, resolve } = Promise.withResolvers<string>();
  for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, resolve);

  const storeLocation = settings.REDIS_URL ? 'redis' : settings.LEAFMILL_DATA_DIR;
  log.info({ version, host: settings.HOST, port: service.port, store: storeLocation }, 'Listening');
  if (settings.REDIS_URL && !settings.LEAFMILL_SECRET) {
    log.warn({}, "LEAFMILL_SECRET is not set, so the key that encrypts callers' headers is kept in Redis too");
  }
  if (role === 'serve') await createDefaultAccount(store.accounts, settings, service.port);

  log.info({ signal: await exitSignal }, 'Shutting down');
  const abortDrain = (): void => {
    log.warn({}, 'The drain was aborted; unfinished pages return to their queues');
    process.exit(0);
  };
  setTimeout(abortDrain, settings.LEAFMILL_DRAIN_SECONDS * 1000).unref();
  // A second Ctrl-C aborts the drain. The delay ignores the copy of the first that npm forwards.
  setTimeout(() => process.once('SIGINT', abortDrain), 500).unref();
  await service.stop();
  await store.close();
  log.info({}, 'Stopped');
  process.exit(0);
}

/** On the first start, creates an account and prints its key and an example request. */
async function createDefaultAccount(
  accounts: AccountStore,
  { HOST, LEAFMILL_PUBLIC_URL }: Settings,
  port: number,
): Promise<void> {
  const apiKey =
    (await accounts.listAccounts()).length === 0 &&
    (await createAccountWithKey(accounts, 'default', undefined, defaultConcurrency));
  if (!apiKey) return;
  const host = /^(?:0\.0\.0\.0|::)$/.test(HOST) ? 'localhost' : HOST.includes(':') ? `[${HOST}]` : HOST;
  const baseUrl = LEAFMILL_PUBLIC_URL ?? `http://${host}:${port}`;
  printToStdout(`
Leafmill is running. This key, of the unmetered account "default", is shown only now:

  ${apiKey.key}

Read a page with it:

  curl -H "Authorization: Bearer ${apiKey.key}" "${baseUrl}/api/v1/read?url=https://example.com"

Or sign in to the dashboard with it:

  ${baseUrl}/dashboard
`);
}
