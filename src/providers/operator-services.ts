import type { Logger } from '../core/log.ts';
import type { Settings } from '../core/settings.ts';
import type { EgressConfig } from '../net/egress/dialer.ts';
import { LlmService, type LlmServiceDependencies } from '../pipeline/llm/llm-service.ts';
import { OpenAiClient } from './openai-client.ts';
import { OperatorApi, type OperatorApiOptions } from './operator-api.ts';
import { SearxngClient } from './searxng-client.ts';

export interface OperatorServices {
  llmService: LlmService;
  searchClient?: SearxngClient;
}

interface OperatorServiceDependencies extends Omit<LlmServiceDependencies, 'model'> {
  egress: EgressConfig;
  log: Logger;
}

/** Creates the clients of the language model and of SearXNG, each only if its URL is set. */
export function createOperatorServices(
  settings: Settings,
  { egress, log, ...llmDependencies }: OperatorServiceDependencies,
): OperatorServices & AsyncDisposable {
  function createApi(
    settingName: 'LEAFMILL_LLM_URL' | 'LEAFMILL_SEARXNG_URL',
    failureCode: OperatorApiOptions['failureCode'],
  ): OperatorApi | undefined {
    const baseUrl = settings[settingName];
    return baseUrl ? new OperatorApi({ baseUrl, settingName, failureCode, egress, log }) : undefined;
  }
  const llmApi = createApi('LEAFMILL_LLM_URL', 'llm_failed');
  const searchApi = createApi('LEAFMILL_SEARXNG_URL', 'search_failed');
  const model =
    llmApi &&
    new OpenAiClient(llmApi, {
      // `readSettings` requires it together with the URL.
      model: settings.LEAFMILL_LLM_MODEL!,
      apiKey: settings.LEAFMILL_LLM_API_KEY,
      bodyOptions: settings.LEAFMILL_LLM_OPTIONS,
    });
  const llmService = new LlmService(
    { ...llmDependencies, model },
    {
      creditsPerOutput: settings.LEAFMILL_LLM_CREDITS,
      maxInputChars: settings.LEAFMILL_LLM_MAX_INPUT_CHARS,
      timeoutMs: settings.LEAFMILL_LLM_TIMEOUT_SECONDS * 1000,
      accountConcurrency: settings.LEAFMILL_LLM_CONCURRENCY,
    },
  );
  return {
    llmService,
    searchClient: searchApi && new SearxngClient(searchApi),
    async [Symbol.asyncDispose]() {
      llmApi?.close();
      searchApi?.close();
      await llmService.close();
    },
  };
}
