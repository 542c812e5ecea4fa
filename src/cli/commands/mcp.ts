import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { createMcpServer } from '../../gateway/tools/mcp-server.ts';
import { ToolService } from '../../tools/tool-service.ts';
import { readSettings } from '../../core/settings.ts';
import { ExtractPool } from '../../extract/pools/thread-pool.ts';
import { JobService } from '../../jobs/job-service.ts';
import { startCleanupTimer } from '../../jobs/cleanup.ts';
import { startJobWorker } from '../../jobs/job-worker.ts';
import { ReadService } from '../../pipeline/read-service.ts';
import { SearchService } from '../../providers/search-service.ts';
import { createTempDataDirectory } from '../../server/data-directory.ts';
import { localCaller, startEmbeddedServices } from '../../server/embedded.ts';
import { embeddedLoggers } from '../output.ts';

const concurrency = 16;

/** Serves the tools until the client closes standard input or sends a signal. Standard output carries only MCP. */
export async function serveMcp({ structured }: { structured?: boolean } = {}): Promise<void> {
  const { promise: exitRequested, resolve } = Promise.withResolvers<unknown>();
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, resolve);
  process.stdin.once('end', resolve).once('close', resolve);

  const settings = readSettings(process.env);
  const htmlExtractor = new ExtractPool({ threads: settings.LEAFMILL_THREADS });
  using directory = createTempDataDirectory();
  await using services = await startEmbeddedServices(settings, {
    htmlExtractor,
    concurrency,
    directory: directory.path,
    ...embeddedLoggers,
  });
  const { store, log } = services;
  using _cleanupTimer = startCleanupTimer(store, log);
  const worker = startJobWorker(services, concurrency);
  const readService = new ReadService(services);
  const tools = new ToolService({
    store,
    log,
    keyring: services.keyring,
    client: services.httpClient,
    readService,
    searchService: new SearchService({ ...services, readService }),
    llmService: services.llmService,
    jobService: new JobService(services),
  });
  const shutdownController = new AbortController();
  const connection = serveStdio(() =>
    createMcpServer({
      toolService: tools,
      caller: localCaller,
      log,
      shutdownSignal: shutdownController.signal,
      structured,
    }),
  );

  await exitRequested;
  shutdownController.abort();
  await connection.close();
  // Abort the requests in flight, since no client remains to receive their pages.
  services.httpClient.close();
  await worker.drain();
}
