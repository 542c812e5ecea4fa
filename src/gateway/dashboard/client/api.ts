import { session } from './session.ts';

export interface ApiError {
  code: string;
  message: string;
}

export type ApiResult<Body> = { ok: true; body: Body } | ({ ok: false } & ApiError);

export interface RequestOptions {
  /** A Blob is sent unchanged, and any other object as JSON. */
  body?: object;
  /** Replaces the session's key. */
  key?: string;
  signal?: AbortSignal;
  timeoutMs?: number;
}

const pollTimeoutMs = 10_000;
/** Longer, because a write may take effect after its timeout, and its response may be a new key. */
const writeTimeoutMs = 60_000;

export function getApiUrl(path: string): string {
  return new URL(`api/v1/${path}`, location.href).href;
}

async function sendRequest<Body>(
  method: string,
  path: string,
  { body, key, signal, timeoutMs = method === 'GET' ? pollTimeoutMs : writeTimeoutMs }: RequestOptions,
): Promise<ApiResult<Body>> {
  const timeoutSignal = AbortSignal.timeout(timeoutMs);
  try {
    const response = await fetch(getApiUrl(path), {
      method,
      headers: {
        authorization: `Bearer ${key}`,
        ...(!(body instanceof Blob) && { 'content-type': 'application/json' }),
      },
      body: body instanceof Blob ? body : JSON.stringify(body),
      signal: AbortSignal.any([timeoutSignal, ...(signal ? [signal] : [])]),
    });
    const json = (await response.json()) as Body & { error: ApiError };
    return response.ok ? { ok: true, body: json } : { ok: false, code: json.error.code, message: json.error.message };
  } catch {
    const message = timeoutSignal.aborted
      ? `Leafmill did not respond within ${timeoutMs / 1000} seconds.`
      : `No valid response from ${location.host}. Check that Leafmill is running.`;
    return { ok: false, code: 'no_answer', message };
  }
}

/** Calls the Reader API. If the session's key has been revoked, retries with its replacement or signs out. */
export async function callApi<Body>(
  method: string,
  path: string,
  options: RequestOptions = {},
): Promise<ApiResult<Body>> {
  const key = options.key ?? session.getKey() ?? '';
  const result = await sendRequest<Body>(method, path, { ...options, key });
  if (result.ok || result.code !== 'invalid_api_key' || options.key) return result;
  session.discardKey(key);
  return session.getKey() ? callApi(method, path, options) : result;
}
