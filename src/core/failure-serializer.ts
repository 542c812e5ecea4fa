import type { Failure, FailureCode } from './failure.ts';

export interface SerializedFailure {
  code: FailureCode;
  message: string;
  target_status?: number;
}

/** Returns the `error` object of the Reader, admin and tool APIs. Omits the internal fields of `Failure`. */
export function serializeFailure({ code, message, targetStatus }: Failure): SerializedFailure {
  return { code, message, target_status: targetStatus };
}
