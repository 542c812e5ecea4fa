import { hash } from 'node:crypto';
import type { Content } from '../../core/content.ts';
import { createFailure, createTimeoutFailure, type Failed, type Result } from '../../core/failure.ts';
import type { JsonOptions, LlmOptions } from '../../core/llm-options.ts';
import type { Page } from '../../core/page.ts';
import { parseJson } from '../../core/json.ts';
import type { Warning } from '../../core/warning.ts';
import type { TaskQueue } from '../../store/tasks.ts';
import { HostLimiter } from '../host-limiter.ts';
import type { SlotWaitQueue } from '../slot-wait-queue.ts';
import type { HostBusy, Task } from '../task.ts';
import type { ChatMessage, ChatRequest, LanguageModel } from './language-model.ts';
import { buildModelInput } from './model-input.ts';
import {
  buildJsonTask,
  buildMessages,
  buildQuestionTask,
  buildRepairMessages,
  type LlmTask,
  summaryTask,
} from './prompts.ts';
import type { SchemaValidator } from './schema-validator.ts';

export interface LlmServiceDependencies {
  /** Absent if the operator has configured none. */
  model?: LanguageModel;
  taskQueue: TaskQueue;
  waitQueue: SlotWaitQueue;
}

export interface LlmLimits {
  creditsPerOutput: number;
  maxInputChars: number;
  /** The timeout of one call to the model. */
  timeoutMs: number;
  accountConcurrency: number;
}

const notConfiguredFailure = createFailure(
  'invalid_parameter',
  'json, summary and question need a language model, but the operator has not set LEAFMILL_LLM_URL.',
);

/** Generates `json`, `summary` and `answer` from a page with the operator's language model. */
export class LlmService {
  readonly #model: LanguageModel | undefined;
  readonly #limits: LlmLimits;
  readonly #slotLimiter: HostLimiter;
  #schemaValidator: Promise<SchemaValidator> | undefined;

  constructor({ model, taskQueue, waitQueue }: LlmServiceDependencies, limits: LlmLimits) {
    this.#model = model;
    this.#limits = limits;
    this.#slotLimiter = new HostLimiter(taskQueue, waitQueue, limits.accountConcurrency);
  }

  get isEnabled(): boolean {
    return this.#model !== undefined;
  }

  /** Checks that `options.llm` can be served, before any page is fetched. Returns `options` with its price. */
  async prepareOptions<Options extends { llm?: LlmOptions }>(
    account: string,
    options: Options,
  ): Promise<Result<{ options: Options }>> {
    if (!options.llm) return { ok: true, options };
    if (!this.#model) return notConfiguredFailure;
    const { json, summary, question } = options.llm;
    if (json?.schema) {
      const validation = await this.#validateJson(account, json.schema, '{}');
      if (!validation.ok) return validation;
    }
    const credits = [json, summary, question].filter(Boolean).length * this.#limits.creditsPerOutput;
    return { ok: true, options: { ...options, llm: { ...options.llm, credits } } };
  }

  /** Adds the outputs that `options` requests to `read.page`, and their price to `read.credits`. Any failure fails the page. */
  async addOutputs<Read extends { ok: true; page: Page; credits: number }>(
    task: Task<HostBusy>,
    read: Read,
    options: LlmOptions | undefined,
  ): Promise<Read | Failed> {
    const { page, credits } = read;
    // A free result only reports that a tracked page was removed or has moved.
    if (!options || credits === 0) return read;
    if (!this.#model) return notConfiguredFailure;
    if (!page.content.markdown)
      return createFailure('unsupported_content', 'The page has no text for the language model.');
    const slot = await this.#acquireSlot(task);
    if (!slot.ok) return slot;

    const { json, summary, question } = options;
    const content = { ...page.content };
    const warnings = new Map<string, Warning>();
    const { signal } = task.deadline;
    const prepareMessages = async (llmTask: LlmTask): Promise<ChatMessage[]> => {
      const { text, warning } = await buildModelInput(page, llmTask.query, this.#limits.maxInputChars, signal);
      if (warning) warnings.set(warning.message, warning);
      return buildMessages(llmTask, text);
    };
    const textTasks = [
      ['summary', summary && summaryTask],
      ['answer', question && buildQuestionTask(question)],
    ] as const satisfies [keyof Content, unknown][];
    try {
      if (json) {
        const result = await this.#generateJson(task, json, await prepareMessages(buildJsonTask(json)));
        if (!result.ok) return result;
        content.json = result.value;
      }
      for (const [field, llmTask] of textTasks) {
        if (!llmTask) continue;
        const result = await this.#callModel(task, { messages: await prepareMessages(llmTask) });
        if (!result.ok) return result;
        content[field] = result.text;
      }
    } catch (error) {
      if (!signal.aborted) throw error;
      return createTimeoutFailure("selecting the language model's input");
    }
    if (warnings.size > 0) content.warnings = [...(content.warnings ?? []), ...warnings.values()];
    return { ...read, page: { ...page, content }, credits: credits + (options.credits ?? 0) };
  }

  async close(): Promise<void> {
    await (await this.#schemaValidator)?.close();
  }

  /**
   * Exchanges the task's slot on the site for one on a virtual host of its account. That limits the account's calls
   * across all processes, and lets other tasks read the site while the model runs.
   */
  async #acquireSlot(task: Task<HostBusy>): Promise<Result> {
    const url = new URL(`llm://${hash('sha256', task.account)}.llm.invalid`);
    const options = { requestIndex: 0, crawlDelayMs: 0, requeueIfBusy: false, isExclusive: true };
    // Without `requeueIfBusy`, the result is never `HostBusy`.
    const slot = (await this.#slotLimiter.acquireSlot(task, url, options)) as Result;
    if (slot.ok || slot.failure.code !== 'fetch_timeout') return slot;
    const limit = this.#limits.accountConcurrency;
    return createTimeoutFailure(`waiting for a language model slot (LEAFMILL_LLM_CONCURRENCY=${limit})`);
  }

  /** Requests JSON. If the reply is invalid, returns the errors to the model once. */
  async #generateJson(
    task: Task<HostBusy>,
    { schema }: JsonOptions,
    messages: ChatMessage[],
    isRepair = false,
  ): Promise<Result<{ value: unknown }>> {
    const reply = await this.#callModel(task, { messages, json: { schema } });
    if (!reply.ok) return reply;
    // A server that ignores `response_format` often returns a fenced code block.
    const valueJson = /^```(?:json)?(.*)```$/is.exec(reply.text)?.[1] ?? reply.text;
    const value = parseJson(valueJson);
    let error = value === undefined ? 'it is not JSON' : undefined;
    if (schema && !error) {
      // Validate what the caller receives: a number such as 1e999 is serialized as null.
      const validation = await this.#validateJson(task.account, schema, JSON.stringify(value));
      if (!validation.ok) return validation;
      error = validation.valueError;
    }
    if (!error) return { ok: true, value };
    if (isRepair) return createInvalidOutputFailure(error);
    return this.#generateJson(task, { schema }, [...messages, ...buildRepairMessages(reply.text, error)], true);
  }

  /** Calls the model under its own timeout. The time does not count against the page's timeout. */
  async #callModel({ deadline }: Task<HostBusy>, request: ChatRequest): Promise<Result<{ text: string }>> {
    const { timeoutMs } = this.#limits;
    const createSlowModelFailure = (): Failed =>
      createTimeoutFailure(`waiting for the language model (LEAFMILL_LLM_TIMEOUT_SECONDS=${timeoutMs / 1000})`);
    const result = await deadline.suspendDuring(timeoutMs, () => this.#model!.completeChat(request, deadline.signal));
    return !result.ok && deadline.signal.aborted ? createSlowModelFailure() : result;
  }

  async #validateJson(account: string, schema: object, valueJson: string): Promise<Result<{ valueError?: string }>> {
    this.#schemaValidator ??= import('./schema-validator.ts').then(({ SchemaValidator }) => new SchemaValidator());
    return (await this.#schemaValidator).validateJson(account, schema, valueJson);
  }
}

function createInvalidOutputFailure(error: string): Failed {
  const message = `The language model's output is invalid after one repair attempt: ${error}.`;
  return createFailure('llm_failed', message, { permanent: true });
}
