import { statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { pathToFileURL } from 'node:url';
import { readRequestSchema } from '../../gateway/reader/read-request.ts';
import { validateStringParams } from '../../core/validation.ts';
import { unwrapResult } from '../../core/failure.ts';
import { readSettings } from '../../core/settings.ts';
import { formatWarning } from '../../core/warning.ts';
import { extractBytes } from '../../extract/extract.ts';
import { LocalReader } from '../../library/local-reader.ts';
import { type Flags, convertFlagsToParams } from '../flags.ts';
import { startEmbeddedServices } from '../../server/embedded.ts';
import { embeddedLoggers, printToStdout, printToStderr } from '../output.ts';

/** Extracts on the main thread. For one page, starting a worker thread costs more than it saves. */
const inlineExtractor = { extract: extractBytes, close: async (): Promise<void> => {} };

/** Arguments that are files, although one such as `report.pdf` is also a valid host name. */
const fileNamePattern = /^[.~/]|^[^/:]*\.(?:pdf|docx?|xlsx|pptx|od[ts]|epub|png|jpe?g|tiff?|webp|html?|txt|xml|json)$/i;

export async function runReadCommand(source: string, flags: Flags): Promise<void> {
  const params = unwrapResult(
    validateStringParams(readRequestSchema, { ...convertFlagsToParams(flags), url: source }),
  ).value;
  const isFile =
    fileNamePattern.test(source) || (!source.includes('://') && statSync(source, { throwIfNoEntry: false })?.isFile());
  await using services = await startEmbeddedServices(readSettings(process.env), {
    htmlExtractor: inlineExtractor,
    concurrency: 1,
    ...embeddedLoggers,
  });
  const reader = new LocalReader(services);
  // `process.exit` runs the exit handlers that delete the browser's temporary files.
  process.once('SIGINT', () => process.exit(130));
  const { signal } = new AbortController();
  const view = isFile
    ? await reader.readUpload({ url: pathToFileURL(source).href, body: await readFile(source) }, params, signal)
    : await reader.readPage(params, signal);
  const llmOutputs = [JSON.stringify(view.json, null, 2), view.summary, view.answer].filter(Boolean).join('\n\n');
  printToStdout(flags.json ? JSON.stringify(view, null, 2) : llmOutputs || view.content);
  for (const warning of view.warnings) printToStderr(`warning: ${formatWarning(warning)}`);
  if (view.next_offset !== null && !flags.json) printToStderr(`Truncated. Continue with --offset ${view.next_offset}.`);
}
