import { json } from 'node:stream/consumers';
import { startSite } from './site.ts';

export const llmApiKey = 'sk-mock-4471';

/** Builds the response of OpenAI's `POST /v1/chat/completions`. */
export function buildCompletion(content, { finishReason = 'stop', refusal = null } = {}) {
  const choice = { index: 0, message: { role: 'assistant', content, refusal }, finish_reason: finishReason };
  const usage = { prompt_tokens: 100, completion_tokens: 10, total_tokens: 110 };
  return { body: { id: 'chatcmpl-1', object: 'chat.completion', created: 1, model: 'mock', choices: [choice], usage } };
}

export function buildApiError(status, message, headers) {
  return { status, headers, body: { error: { message, type: 'invalid_request_error', param: null, code: null } } };
}

/** Returns the page's title as `{ title }` for a JSON request, and within a sentence otherwise. */
export function buildDefaultReply({ messages, response_format: responseFormat }) {
  const title = /^Title: (.*)$/m.exec(messages[1].content)?.[1] ?? '';
  if (responseFormat) return JSON.stringify({ title });
  return `${messages[1].content.includes('Summarize the page') ? 'Summary' : 'Answer'} of ${title}.`;
}

function findRequestError(headers, { model, messages, response_format: format }) {
  if (headers.authorization !== `Bearer ${llmApiKey}`) return buildApiError(401, 'Incorrect API key provided.');
  if (model !== 'mock') return buildApiError(404, 'The model does not exist.');
  if (format?.type === 'json_schema' && !/^[\w-]{1,64}$/.test(format.json_schema.name))
    return buildApiError(400, 'Invalid response_format.json_schema.name.');
  if (format?.type === 'json_object' && !/json/i.test(JSON.stringify(messages)))
    return buildApiError(400, 'messages must contain the word json.');
  return undefined;
}

/**
 * Starts a server of OpenAI's Chat Completions API. `calls` has the request bodies. Each request takes the next of
 * `replies`, or else `buildDefaultReply`. A reply is a text, `{ status, headers, body }` or a function that returns one.
 */
export async function startMockLlm() {
  const calls = [];
  const replies = [];
  const site = await startSite({
    '/v1/chat/completions': async (req, res) => {
      const body = await json(req);
      calls.push(body);
      let reply = findRequestError(req.headers, body) ?? replies.shift() ?? buildDefaultReply;
      if (typeof reply === 'function') reply = await reply(body);
      const response = typeof reply === 'string' ? buildCompletion(reply) : reply;
      res.writeHead(response.status ?? 200, { 'content-type': 'application/json', ...response.headers });
      res.end(JSON.stringify(response.body));
    },
  });
  const env = { LEAFMILL_LLM_URL: `${site.origin}/v1`, LEAFMILL_LLM_MODEL: 'mock', LEAFMILL_LLM_API_KEY: llmApiKey };
  const resetState = () => void (calls.length = replies.length = 0);
  return { ...site, calls, replies, env, resetState };
}
