import { formatList, type HtmlFormatter } from './markup.ts';
import {
  decodePointerToken,
  isJsonObject,
  type JsonObject,
  type ReferenceResolver,
  toArray,
  toObject,
  toScalarText,
} from './resolver.ts';

/** Beyond these numbers of fields, a referenced schema is only named, and is written once under "Schemas". */
const maxExpandedFieldsPerSchema = 100;
const maxExpandedFieldsPerDocument = 10_000;
const maxExpandedDepth = 4;
/** Bounds the recursion in schemas that YAML aliases made cyclic. */
const maxDepth = 24;
const constraintKeywords = [
  'default',
  'const',
  'minimum',
  'maximum',
  'exclusiveMinimum',
  'exclusiveMaximum',
  'multipleOf',
  'minLength',
  'maxLength',
  'pattern',
  'minItems',
  'maxItems',
  'example',
];
const flagKeywords = ['nullable', 'readOnly', 'writeOnly', 'deprecated'];

/** Writes schemas as nested lists of fields. */
export class SchemaWriter {
  /** The references that were named and not expanded. */
  readonly deferredReferences = new Set<string>();
  readonly #resolver: ReferenceResolver;
  readonly #formatter: HtmlFormatter;
  /** The schemas that enclose the current one. */
  readonly #openSchemas = new Set<JsonObject>();
  #fieldCount = 0;
  #maxFieldCount = 0;

  constructor(resolver: ReferenceResolver, formatter: HtmlFormatter) {
    this.#resolver = resolver;
    this.#formatter = formatter;
  }

  /** Returns `label`, the type of `schema` with `notes`, its description and its fields. */
  writeSchema(label: string, schema: unknown, notes: string[] = [], description?: unknown): string {
    this.#maxFieldCount = Math.min(this.#fieldCount + maxExpandedFieldsPerSchema, maxExpandedFieldsPerDocument);
    return this.#writeField(label, schema, notes, 0, description);
  }

  /** Returns the definition of a deferred reference, in which other references are only named. */
  writeDefinition(reference: string): string {
    this.#maxFieldCount = 0;
    return this.#writeField('', this.#resolver.resolveReference({ $ref: reference }), [], 0);
  }

  #writeField(label: string, value: unknown, notes: string[], depth: number, description?: unknown): string {
    this.#fieldCount++;
    const formatter = this.#formatter;
    const ownSchema = this.#resolver.mergeSchema(value);
    // An array is written as its innermost items, with a type such as "array of Job".
    let [schema, source, typePrefix] = [ownSchema, value, ''];
    for (let count = 0; isJsonObject(schema.items) && count < 4; count++) {
      [source, typePrefix] = [schema.items, `${typePrefix}array of `];
      schema = this.#resolver.mergeSchema(source);
    }
    const children = listChildren(schema);
    const reference = toScalarText(schema.$ref);
    const typeName =
      (children.length > 0 || !schema.type) && reference ? getSchemaName(reference) : getTypeName(schema);
    const details = [
      formatter.formatText(typePrefix + typeName),
      ...notes,
      ...flagKeywords.filter((keyword) => ownSchema[keyword] === true),
      ...constraintKeywords
        .filter((keyword) => ownSchema[keyword] !== undefined)
        .map((keyword) => `${keyword} ${this.#formatValue(ownSchema[keyword])}`),
      Array.isArray(schema.enum) ? `one of ${schema.enum.map((item) => this.#formatValue(item)).join(', ')}` : '',
    ].filter(Boolean);
    const summary = label && details.length > 0 ? `${label} (${details.join(', ')})` : label + details.join(', ');
    const text = formatter.formatDescription(description ?? ownSchema.description ?? schema.description);
    const line = summary && text ? `${summary}: ${text}` : summary + text;
    return (
      line +
      this.#writeChildren(
        children,
        this.#resolver.resolveReference(reference ? { $ref: reference } : source),
        reference,
        depth,
      )
    );
  }

  #writeChildren(children: Child[], schema: JsonObject, reference: string, depth: number): string {
    if (children.length === 0 || this.#openSchemas.has(schema) || depth > maxDepth) return '';
    if (reference && (depth > maxExpandedDepth || this.#fieldCount > this.#maxFieldCount)) {
      this.deferredReferences.add(reference);
      return '';
    }
    this.#openSchemas.add(schema);
    const items = children.map(({ name, label, value, isRequired }) =>
      this.#writeField(
        label ?? this.#formatter.formatText(name, 'code'),
        value,
        isRequired ? ['required'] : [],
        depth + 1,
      ),
    );
    this.#openSchemas.delete(schema);
    return formatList(items);
  }

  #formatValue(value: unknown): string {
    return this.#formatter.formatText(toScalarText(value) || this.#formatter.stringifyValue(value), 'code');
  }
}

/** A property, which has a name, or another subschema, which has a label. */
interface Child {
  name?: string;
  label?: string;
  value: unknown;
  isRequired?: boolean;
}

function listChildren(schema: JsonObject): Child[] {
  const requiredNames = new Set(toArray(schema.required));
  const { additionalProperties } = schema;
  return [
    ...Object.entries(toObject(schema.properties)).map(([name, value]) => ({
      name,
      value,
      isRequired: requiredNames.has(name),
    })),
    ...(isJsonObject(additionalProperties) ? [{ label: 'Any other key', value: additionalProperties }] : []),
    ...toArray(schema.oneOf ?? schema.anyOf).map((value, index) => ({ label: `Option ${index + 1}`, value })),
  ];
}

function getTypeName({ type, format }: JsonObject): string {
  const name = [type].flat().map(toScalarText).join(' or ');
  return toScalarText(format) ? `${name}, ${toScalarText(format)}` : name;
}

export function getSchemaName(reference: string): string {
  return decodePointerToken(reference.slice(reference.lastIndexOf('/') + 1));
}
