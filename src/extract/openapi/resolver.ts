import { unescape } from 'node:querystring';

export type JsonObject = Record<string, unknown>;

const maxReferenceChain = 16;
const maxAllOfParts = 100;

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function toObject(value: unknown): JsonObject {
  return isJsonObject(value) ? value : {};
}

export function toArray(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

/** Returns a string, number or boolean as text, and anything else as the empty string. */
export function toScalarText(value: unknown): string {
  return typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean' ? String(value) : '';
}

/** Thrown when a document expands to more than its `Budget` allows. */
export class BudgetExceededError extends Error {}

/** Bounds the work and the output, since references and YAML aliases can repeat a part exponentially often. */
export class Budget {
  #remaining: number;

  constructor(maxChars: number) {
    this.#remaining = maxChars;
  }

  charge(charCount: number): void {
    this.#remaining -= charCount;
    if (this.#remaining < 0) throw new BudgetExceededError();
  }
}

/** Resolves the local `$ref` and `allOf` keywords of an OpenAPI document. */
export class ReferenceResolver {
  readonly #document: JsonObject;
  readonly #budget: Budget;

  constructor(document: JsonObject, budget: Budget) {
    this.#document = document;
    this.#budget = budget;
  }

  /** Returns the target of `value.$ref`, or `value` without one. An external, missing or cyclic target is empty. */
  resolveReference(value: unknown): JsonObject {
    let object = toObject(value);
    for (let count = 0; typeof object.$ref === 'string'; count++) {
      this.#budget.charge(object.$ref.length);
      if (count >= maxReferenceChain || !object.$ref.startsWith('#/')) return {};
      object = toObject(
        object.$ref
          .split('/')
          .slice(1)
          .reduce<unknown>(
            (parent, token) => (parent as JsonObject | undefined)?.[decodePointerToken(token)],
            this.#document,
          ),
      );
    }
    return object;
  }

  /** Returns the schema `value` merged with its reference and its `allOf` parts. Its own keywords take precedence. */
  mergeSchema(value: unknown): JsonObject {
    const parts = new Set([toObject(value)]);
    for (const part of parts) {
      if (parts.size > maxAllOfParts) break;
      if (part.$ref) parts.add(this.resolveReference(part));
      this.#budget.charge(toArray(part.allOf).length);
      for (const child of toArray(part.allOf)) parts.add(toObject(child));
    }
    const partList = [...parts];
    const keywords = partList.toReversed().flatMap((part) => Object.entries(part));
    const properties = partList.flatMap((part) => Object.entries(toObject(part.properties)));
    const required = partList.flatMap((part) => toArray(part.required));
    this.#budget.charge(keywords.length + properties.length + required.length);
    // `allOf` with a single part only adds keywords to a reference, such as a description.
    const { $ref, allOf, properties: ownProperties } = toObject(value);
    const reference =
      $ref ?? (toArray(allOf).length === 1 && !ownProperties ? toObject(toArray(allOf)[0]).$ref : undefined);
    return {
      ...Object.fromEntries(keywords),
      $ref: reference,
      properties: Object.fromEntries([...properties, ...properties.toReversed()]),
      required,
    };
  }
}

export function decodePointerToken(token: string): string {
  return unescape(token).replaceAll('~1', '/').replaceAll('~0', '~');
}
