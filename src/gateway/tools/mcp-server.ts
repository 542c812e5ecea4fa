import { type CallToolResult, McpServer, type ServerContext } from '@modelcontextprotocol/server';
import type { Result } from '../../core/failure.ts';
import type { Logger } from '../../core/log.ts';
import { version } from '../../core/version.ts';
import { convertErrorToFailure } from '../../queue/task-failures.ts';
import type { Caller } from '../../store/accounts.ts';
import { formatFailureText, formatJobText } from './mcp-text.ts';
import {
  basicScrapeArgumentsSchema,
  crawlArgumentsSchema,
  crawlJobSchema,
  mapArgumentsSchema,
  mapJobSchema,
  scrapeArgumentsSchema,
  scrapeJobSchema,
  searchArgumentsSchema,
  searchJobSchema,
  type ToolJobResult,
} from '../../tools/schemas.ts';
import type { ToolService } from '../../tools/tool-service.ts';

export interface McpServerDependencies {
  toolService: ToolService;
  caller: Caller;
  log: Logger;
  /** Aborts when shutdown starts. */
  shutdownSignal: AbortSignal;
  /** Called after the request `requestId` has started the job `jobId`. */
  onJobStarted?: (requestId: string | number, jobId: string) => Promise<void>;
  /** Also return each job as structured content. It is off by default, since a model would receive every page twice. */
  structured?: boolean;
}

/** Clients time out after 60 seconds without a progress notification, which would lose the pages already read. */
const timeoutWithoutProgressMs = 50_000;
const timeoutWithProgressMs = 900_000;

const annotations = { readOnlyHint: true, openWorldHint: true };

const toolDefinitions = {
  web_scrape: {
    title: 'Read a page',
    description:
      'Read one web page or document as Markdown. Pages that need JavaScript work too. To find something in a long ' +
      'page, pass query. ' +
      'A long page is truncated: call again with its next_offset as offset to continue.',
    annotations,
  },
  web_search: {
    title: 'Search the web',
    description:
      'Search the web. Returns titles, URLs and snippets. Set read_pages to get the matching passages of each page ' +
      'too, or pass a URL to web_scrape.',
    inputSchema: searchArgumentsSchema,
    annotations,
  },
  web_map: {
    title: "List a site's URLs",
    description:
      "List a site's URLs and their titles, without their content. Use it, with search, to pick pages for web_scrape.",
    inputSchema: mapArgumentsSchema,
    annotations,
  },
  web_crawl: {
    title: 'Read several pages of a site',
    description:
      'Read several pages of a site as Markdown by following its links. Use it when you know the site but not ' +
      'the page, and say what you are looking for in instructions. For one known URL, use web_scrape.',
    inputSchema: crawlArgumentsSchema,
    annotations,
  },
};

/** Creates an MCP server with the enabled tools for one caller: per connection on stdio, or per request over HTTP. */
export function createMcpServer(dependencies: McpServerDependencies): McpServer {
  const { caller, log, structured = false } = dependencies;
  const toolService = dependencies.toolService;
  const resolveToolCall = async (pendingResult: Promise<ToolJobResult>): Promise<CallToolResult> =>
    serializeToolResult(await pendingResult.catch((error: unknown) => convertErrorToFailure(error, log)), structured);
  const selectOutputSchema = <Schema>(schema: Schema): { outputSchema?: Schema } =>
    structured ? { outputSchema: schema } : {};

  const server = new McpServer({ name: 'leafmill', version }, { capabilities: { tools: { listChanged: false } } });
  server.registerTool(
    'web_scrape',
    {
      ...toolDefinitions.web_scrape,
      inputSchema: toolService.isLlmEnabled ? scrapeArgumentsSchema : basicScrapeArgumentsSchema,
      ...selectOutputSchema(scrapeJobSchema),
    },
    (args, { mcpReq }) => resolveToolCall(toolService.scrapePage(caller, args, mcpReq.signal)),
  );
  server.registerTool('web_map', { ...toolDefinitions.web_map, ...selectOutputSchema(mapJobSchema) }, (args, context) =>
    resolveToolCall(runJob(dependencies, toolService.startMap(caller, args), context)),
  );
  server.registerTool(
    'web_crawl',
    { ...toolDefinitions.web_crawl, ...selectOutputSchema(crawlJobSchema) },
    (args, context) => resolveToolCall(runJob(dependencies, toolService.startCrawl(caller, args), context)),
  );
  if (toolService.isSearchEnabled) {
    server.registerTool(
      'web_search',
      { ...toolDefinitions.web_search, ...selectOutputSchema(searchJobSchema) },
      (args, { mcpReq }) => resolveToolCall(toolService.searchWeb(caller, args, mcpReq.signal)),
    );
  }
  return server;
}

/**
 * Waits for a job and reports its progress. On timeout, cancellation or shutdown, cancels the job and returns its partial
 * result, because a language model cannot poll.
 */
async function runJob(
  dependencies: McpServerDependencies,
  pendingStart: Promise<Result<{ id: string }>>,
  { mcpReq }: ServerContext,
): Promise<ToolJobResult> {
  const { caller, onJobStarted } = dependencies;
  const { jobs } = dependencies.toolService;
  const startResult = await pendingStart;
  if (!startResult.ok) return startResult;
  await onJobStarted?.(mcpReq.id, startResult.id);
  const progressToken = mcpReq._meta?.progressToken;
  let lastProgress = -1;
  const onProgress = (progress: number, total: number): void => {
    if (progressToken === undefined || progress <= lastProgress) return;
    lastProgress = progress;
    const params = { progressToken, progress, total, message: `${progress} of ${total} pages` };
    // `notify` rejects only if the client has disconnected, which also aborts `mcpReq.signal`.
    mcpReq.notify({ method: 'notifications/progress', params }).catch(() => {});
  };
  const timeoutMs = progressToken === undefined ? timeoutWithoutProgressMs : timeoutWithProgressMs;
  const timeoutController = new AbortController();
  using _timer = setTimeout(() => timeoutController.abort(), timeoutMs);
  const signal = AbortSignal.any([mcpReq.signal, dependencies.shutdownSignal, timeoutController.signal]);
  const waitResult = await jobs.waitForJob(caller, startResult.id, { signal, onProgress });
  if (!waitResult.ok || waitResult.job.status !== 'running') return waitResult;

  const cancelResult = await jobs.cancelJob(caller, startResult.id);
  if (cancelResult.ok && cancelResult.job.status === 'cancelled' && cancelResult.job.result) {
    const partialResult = cancelResult.job.result;
    const note = dependencies.shutdownSignal.aborted
      ? 'Stopped early because the server is restarting. Call again if you need more.'
      : 'Stopped early because the site is slow. For more, call again with include_paths or a deeper url.';
    partialResult.notes = [...(partialResult.notes ?? []), note];
  }
  return cancelResult;
}

/** Sets `isError` on a failure, and on a job that did not complete and has no pages. */
function serializeToolResult(result: ToolJobResult, structured: boolean): CallToolResult {
  if (!result.ok) return { isError: true, content: [{ type: 'text', text: formatFailureText(result.failure) }] };
  const { job } = result;
  const hasPages = job.result !== null && 'pages' in job.result && job.result.pages.length > 0;
  const isError = job.status !== 'completed' && !hasPages;
  return {
    isError,
    content: [{ type: 'text', text: formatJobText(job) }],
    ...(structured && { structuredContent: job }),
  };
}
