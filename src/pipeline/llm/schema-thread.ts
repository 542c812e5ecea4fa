// The worker thread of `SchemaValidator`.
import { runInNewContext } from 'node:vm';
import { Ajv, type ValidateFunction } from 'ajv';
import { Ajv2020 } from 'ajv/dist/2020.js';
import addFormats from 'ajv-formats';
import { LRUCache } from 'lru-cache';

export interface ValidationRequest {
  schemaJson: string;
  valueJson: string;
  timeoutMs: number;
}

export interface ValidationResponse {
  /** Why the schema cannot be evaluated. */
  schemaError?: string;
  /** Why the value does not satisfy the schema. */
  valueError?: string;
}

const maxReportedErrors = 10;
const validators = new LRUCache<string, ValidateFunction>({ max: 20, memoMethod: compileSchema });

/** Compiles a pattern without the `u` flag if that rejects it, as it does `\-`, which other languages' schemas contain. */
function compilePattern(pattern: string, flags: string): RegExp {
  try {
    return new RegExp(pattern, flags);
  } catch {
    return new RegExp(pattern);
  }
}
// Ajv requires this property, and uses it only for standalone code.
compilePattern.code = 'compilePattern';

/** Each schema has its own Ajv instance, so that it cannot refer to the `$id` of another caller's schema. */
function compileSchema(schemaJson: string): ValidateFunction {
  // With `$async`, a validator would return a promise instead of its result.
  const { $schema: dialect, $async: _async, ...schema } = JSON.parse(schemaJson) as Record<string, unknown>;
  const AjvClass = typeof dialect === 'string' && /draft-0\d|2019-09/.test(dialect) ? Ajv : Ajv2020;
  const ajv = new AjvClass({
    strict: false,
    allErrors: true,
    ownProperties: true,
    logger: false,
    code: { regExp: compilePattern },
  });
  return addFormats.default(ajv).compile(schema);
}

function findValueError({ schemaJson, valueJson }: ValidationRequest): string | undefined {
  const validate = validators.memo(schemaJson);
  if (validate(JSON.parse(valueJson))) return undefined;
  return validate
    .errors!.slice(0, maxReportedErrors)
    .map(({ instancePath, message }) => `${instancePath || 'the value'} ${message}`)
    .join('; ');
}

export default function validateJson(request: ValidationRequest): ValidationResponse {
  try {
    // The timeout of `vm` interrupts any synchronous code, regular expressions included, and excludes thread startup.
    const context = { run: (): string | undefined => findValueError(request) };
    return { valueError: runInNewContext('run()', context, { timeout: request.timeoutMs }) as string | undefined };
  } catch (error) {
    const { code, message, name } = error as NodeJS.ErrnoException;
    if (code === 'ERR_SCRIPT_EXECUTION_TIMEOUT')
      return { schemaError: `its evaluation exceeds ${request.timeoutMs} ms. Simplify its patterns and references` };
    return { schemaError: name === 'RangeError' ? 'its $ref keywords form a cycle' : message.slice(0, 500) };
  }
}
