/** Every error code with its HTTP status. A `transient` failure may succeed when the same call is repeated. */
export const failures = {
  invalid_url: { status: 400, transient: false },
  invalid_parameter: { status: 400, transient: false },
  invalid_api_key: { status: 401, transient: false },
  insufficient_credits: { status: 402, transient: false },
  blocked_by_robots: { status: 403, transient: false },
  blocked_by_site_policy: { status: 403, transient: false },
  not_found: { status: 404, transient: false },
  unsupported_content: { status: 422, transient: false },
  concurrency_limit: { status: 429, transient: true },
  internal_error: { status: 500, transient: true },
  target_refused: { status: 502, transient: false },
  fetch_failed: { status: 502, transient: true },
  llm_failed: { status: 502, transient: true },
  search_failed: { status: 502, transient: true },
  overloaded: { status: 503, transient: true },
  fetch_timeout: { status: 504, transient: true },
} as const satisfies Record<string, { status: number; transient: boolean }>;

export type FailureCode = keyof typeof failures;

/** An expected error as plain data, so that it crosses threads and queues unchanged. Only bugs and store outages throw. */
export interface Failure {
  code: FailureCode;
  message: string;
  /** The HTTP status of the site's response. */
  targetStatus?: number;
  /** The site's `Retry-After` header. */
  retryAfterMs?: number;
  /** A retry would fail identically although `code` is transient, as with a redirect loop. */
  permanent?: boolean;
  /** The site responded with a login form, not a bot challenge. */
  loginWall?: boolean;
  /** The cause of `overloaded` is full result storage, so a retry does not help. */
  storageFull?: boolean;
}

export interface Failed {
  ok: false;
  failure: Failure;
}

export type Result<Fields extends object = object> = ({ ok: true } & Fields) | Failed;

export function createFailure(code: FailureCode, message: string, details?: Omit<Failure, 'code' | 'message'>): Failed {
  return { ok: false, failure: { code, message, ...details } };
}

export function isRetryable({ code, permanent }: Failure): boolean {
  return failures[code].transient && !permanent;
}

/** Returns the failure of an operation whose signal was aborted. `activity` completes "Timed out while …". */
export function createTimeoutFailure(activity: string): Failed {
  return createFailure('fetch_timeout', `Timed out while ${activity}.`);
}

/** Returns a successful result. Throws an `Error` with the code and message of a failed one. */
export function unwrapResult<Fields extends object>(result: Result<Fields>): Fields {
  if (!result.ok) throw new Error(formatFailure(result.failure));
  return result;
}

export function formatFailure({ code, message }: Failure): string {
  return `${code}: ${message}`;
}
