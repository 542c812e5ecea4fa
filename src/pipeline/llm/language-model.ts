import type { Result } from '../../core/failure.ts';

export interface ChatMessage {
  role: 'system' | 'user' | 'assistant';
  content: string;
}

export interface ChatRequest {
  messages: ChatMessage[];
  /** Requests JSON output, which the server constrains to `schema` if there is one. */
  json?: { schema?: Record<string, unknown> };
}

/** The operator's language model. `providers/` implements it. */
export interface LanguageModel {
  /** Returns the complete text of the model's reply. */
  completeChat(request: ChatRequest, signal: AbortSignal): Promise<Result<{ text: string }>>;
}
