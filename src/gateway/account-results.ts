import type { Response } from 'express';
import type { Result } from '../core/failure.ts';
import type { AccountResult } from '../accounts/account-service.ts';
import { sendFailure } from './middleware/http.ts';

/** Sends a successful `result` with `status`, a conflict with 409, and any other failure with the status of its code. */
export function sendResult(res: Response, result: AccountResult<object>, status = 200): void {
  if (result.ok) {
    res.status(status).json(result.view);
    return;
  }
  if (!('conflict' in result)) return sendFailure(res, result);
  res.locals['error'] = 'conflict';
  res.status(409).json({ error: { code: 'conflict', message: result.failure.message } });
}

/** Sends the failure of `validation`, or else the result of `operation` on the validated parameters. */
export async function handleValidatedRequest<Params>(
  res: Response,
  validation: Result<{ value: Params }>,
  operation: (params: Params) => Promise<AccountResult<object>>,
  status?: number,
): Promise<void> {
  if (!validation.ok) return sendFailure(res, validation);
  sendResult(res, await operation(validation.value), status);
}
