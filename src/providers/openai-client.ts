import * as z from 'zod';
import { createFailure, type Failed, type Result } from '../core/failure.ts';
import type { ChatRequest, LanguageModel } from '../pipeline/llm/language-model.ts';
import type { OperatorApi } from './operator-api.ts';

export interface OpenAiOptions {
  model: string;
  apiKey?: string;
  /** Further properties of each request body, such as `temperature`. */
  bodyOptions: Record<string, unknown>;
}

/** Some servers return a list of parts, in which the reasoning has another type than `text`. */
const contentPartsSchema = z
  .array(z.object({ type: z.string(), text: z.string().optional() }))
  .transform((parts) => parts.map(({ type, text }) => (type === 'text' ? text : '')).join(''));

const completionSchema = z.object({
  choices: z
    .array(
      z.object({
        message: z.object({ content: z.string().or(contentPartsSchema).nullish(), refusal: z.string().nullish() }),
        finish_reason: z.string().nullish(),
      }),
    )
    .min(1),
});

const messageSchema = z.object({ message: z.string() }).transform(({ message }) => message);
/** The message of an error response: `{error: {message}}` as OpenAI sends it, `{error}` or `{message}`. */
const errorMessageSchema = z
  .object({ error: messageSchema.or(z.string()) })
  .transform(({ error }) => error)
  .or(messageSchema);

/** A client of the Chat Completions API of OpenAI, which Ollama, vLLM and llama.cpp also serve. It offers no tools. */
export class OpenAiClient implements LanguageModel {
  readonly #api: OperatorApi;
  readonly #options: OpenAiOptions;

  constructor(api: OperatorApi, options: OpenAiOptions) {
    this.#api = api;
    this.#options = options;
  }

  async completeChat({ messages, json }: ChatRequest, signal: AbortSignal): Promise<Result<{ text: string }>> {
    const { model, apiKey, bodyOptions } = this.#options;
    const responseFormat = json?.schema
      ? { type: 'json_schema', json_schema: { name: 'page_data', schema: json.schema } }
      : json && { type: 'json_object' };
    const response = await this.#api.postRequest('/chat/completions', {
      headers: { 'Content-Type': 'application/json', ...(apiKey && { Authorization: `Bearer ${apiKey}` }) },
      body: JSON.stringify({ ...bodyOptions, model, messages, stream: false, response_format: responseFormat }),
      signal,
      explainError: (status, body) => this.#explainError(status, body),
    });
    if (!response.ok) return response;
    const choice = completionSchema.safeParse(response.json).data?.choices[0];
    if (!choice) return createReplyFailure('is not a chat completion. Check LEAFMILL_LLM_URL');
    if (choice.message.refusal || choice.finish_reason === 'content_filter') return createReplyFailure('is a refusal');
    if (choice.finish_reason === 'length') return createReplyFailure('was truncated at its token limit');
    const text = stripReasoning(choice.message.content ?? '');
    return text ? { ok: true, text } : createReplyFailure('is empty');
  }

  /** Quotes the server only for a rejected request, such as for its schema. Other messages describe the operator's account. */
  #explainError(status: number, body: unknown): string | undefined {
    if (status === 401 || status === 403) return 'Check LEAFMILL_LLM_API_KEY.';
    if (status === 404) return 'Check LEAFMILL_LLM_URL and LEAFMILL_LLM_MODEL.';
    const message = status === 400 || status === 422 ? errorMessageSchema.safeParse(body).data : undefined;
    const { apiKey } = this.#options;
    return (apiKey ? message?.replaceAll(apiKey, '[redacted]') : message)?.slice(0, 500);
  }
}

/**
 * Removes the reasoning that some servers leave at the start of `content`. If the chat template has the start tag, the
 * content has only the end tag, on a line of its own.
 */
function stripReasoning(content: string): string {
  return content.replace(/^\s*<think>.*?(?:<\/think>|$)|^(?:(?!<think>).)*?\n<\/think>\n/s, '').trim();
}

function createReplyFailure(predicate: string): Failed {
  return createFailure('llm_failed', `The language model's reply ${predicate}.`, { permanent: true });
}
