import { type Failure, type FailureCode, formatFailure, type Result } from '../core/failure.ts';

/** A failure, with the fields of the Reader API's `error` object. */
export class LeafmillError extends Error {
  override readonly name = 'LeafmillError';
  readonly code: FailureCode;
  /** The HTTP status of the site's response. */
  readonly target_status: number | undefined;

  constructor(failure: Failure) {
    super(formatFailure(failure));
    this.code = failure.code;
    this.target_status = failure.targetStatus;
  }
}

/** Returns a successful result, and throws the `LeafmillError` of a failed one. */
export function requireSuccess<Fields extends object>(result: Result<Fields>): Fields {
  if (!result.ok) throw new LeafmillError(result.failure);
  return result;
}
