import { unwrapResult } from '../../core/failure.ts';
import { readSettings } from '../../core/settings.ts';
import { validateStringParams } from '../../core/validation.ts';
import { ExtractPool } from '../../extract/pools/thread-pool.ts';
import { searchRequestSchema } from '../../gateway/reader/search-request.ts';
import { searchWeb } from '../../library/local-search.ts';
import { startEmbeddedServices } from '../../server/embedded.ts';
import { convertFlagsToParams, type Flags } from '../flags.ts';
import { embeddedLoggers, printToStderr, printToStdout } from '../output.ts';

export async function runSearchCommand(query: string, flags: Flags): Promise<void> {
  const params = unwrapResult(
    validateStringParams(searchRequestSchema, { ...convertFlagsToParams(flags), query }),
  ).value;
  const settings = readSettings(process.env);
  const htmlExtractor = new ExtractPool({ threads: params.read ? settings.LEAFMILL_THREADS : 1 });
  await using services = await startEmbeddedServices(settings, { htmlExtractor, concurrency: 8, ...embeddedLoggers });
  // `process.exit` runs the exit handlers that delete the browser's temporary files.
  process.once('SIGINT', () => process.exit(130));
  const response = await searchWeb(services, params, new AbortController().signal);
  if (flags.json || params.read) return printToStdout(JSON.stringify(response, null, 2));
  for (const { url, title } of response.results) printToStdout(`${url} ${title}`.replace(/\p{Cc}/gu, ' '));
  for (const warning of response.warnings) printToStderr(`warning: ${warning}`);
}
