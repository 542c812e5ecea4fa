import type { Warning } from '../../core/warning.ts';
import { formatList, HtmlFormatter } from './markup.ts';
import {
  Budget,
  BudgetExceededError,
  type JsonObject,
  ReferenceResolver,
  toArray,
  toObject,
  toScalarText,
} from './resolver.ts';
import { getSchemaName, SchemaWriter } from './schemas.ts';

const methods = new Set(['get', 'put', 'post', 'delete', 'options', 'head', 'patch', 'trace', 'query']);
const maxOutputChars = 10_000_000;

interface Operation {
  /** The method and the path. */
  name: string;
  definition: JsonObject;
  pathParameters: unknown[];
}

/** Converts an OpenAPI 3 or Swagger 2 document to HTML. Has a warning if the output is truncated. */
export function convertOpenApiToHtml(document: JsonObject): { html: string; warning?: Warning } {
  const parts: string[] = [];
  try {
    for (const part of new DocumentWriter(document).writeDocument()) parts.push(part);
    return { html: parts.join('') };
  } catch (error) {
    if (!(error instanceof BudgetExceededError)) throw error;
    const message = `The API reference is truncated: its OpenAPI document expands to over ${maxOutputChars} characters.`;
    return { html: parts.join(''), warning: { code: 'input_reduced', message } };
  }
}

class DocumentWriter {
  readonly #document: JsonObject;
  readonly #budget = new Budget(maxOutputChars);
  readonly #formatter = new HtmlFormatter(this.#budget);
  readonly #resolver: ReferenceResolver;
  readonly #schemaWriter: SchemaWriter;

  constructor(document: JsonObject) {
    this.#document = document;
    this.#resolver = new ReferenceResolver(document, this.#budget);
    this.#schemaWriter = new SchemaWriter(this.#resolver, this.#formatter);
  }

  *writeDocument(): Generator<string> {
    const formatter = this.#formatter;
    yield this.#writeIntroduction();
    const tags = new Map(toArray(this.#document.tags).map((tag) => [toScalarText(toObject(tag).name), toObject(tag)]));
    const operationsByTag = Map.groupBy(this.#listOperations(), ({ definition }) =>
      toScalarText(toArray(definition.tags)[0]),
    );
    for (const tag of new Set(['', ...tags.keys(), ...operationsByTag.keys()])) {
      const { description, 'x-displayName': displayName } = tags.get(tag) ?? {};
      yield `${formatter.formatText(displayName ?? tag, 'h2')}<div>${formatter.formatDescription(description)}</div>`;
      for (const operation of operationsByTag.get(tag) ?? []) yield this.#writeOperation(operation, tag ? 'h3' : 'h2');
    }
    const { deferredReferences } = this.#schemaWriter;
    if (deferredReferences.size > 0) yield '<h2>Schemas</h2>';
    // The set grows while it is iterated.
    for (const reference of deferredReferences)
      yield `${formatter.formatText(getSchemaName(reference), 'h3')}<div>${this.#schemaWriter.writeDefinition(reference)}</div>`;
  }

  #writeIntroduction(): string {
    const formatter = this.#formatter;
    const { info, servers, host, basePath, components, securityDefinitions } = this.#document;
    const { title, version, description } = toObject(info);
    const swaggerUrl = toScalarText(host) + toScalarText(basePath);
    const serverItems = (swaggerUrl ? [{ url: swaggerUrl }] : toArray(servers))
      .map(toObject)
      .map((server) => this.#writeEntry(server.url, server.description));
    const securityItems = Object.entries(toObject(toObject(components).securitySchemes ?? securityDefinitions)).map(
      ([name, value]) => {
        const scheme = this.#resolver.resolveReference(value);
        const details = [scheme.type, scheme.scheme, scheme.in, scheme.name].map((detail) =>
          formatter.formatText(detail),
        );
        return this.#schemaWriter.writeSchema(formatter.formatText(name, 'code'), {}, details, scheme.description);
      },
    );
    return [
      formatter.formatText(title, 'h1'),
      toScalarText(version) && `<p>Version ${formatter.formatText(version)}</p>`,
      `<div>${formatter.formatDescription(description)}</div>`,
      formatSection('Servers', serverItems),
      formatSection('Authentication', securityItems),
    ].join('');
  }

  *#listOperations(): Generator<Operation> {
    const { paths, webhooks, 'x-webhooks': redocWebhooks } = this.#document;
    for (const [path, value] of [paths, webhooks ?? redocWebhooks].flatMap((items) =>
      Object.entries(toObject(items)),
    )) {
      const pathItem = this.#resolver.resolveReference(value);
      for (const [method, definition] of Object.entries(pathItem)) {
        this.#budget.charge(1);
        if (methods.has(method))
          yield {
            name: `${method.toUpperCase()} ${path}`,
            definition: toObject(definition),
            pathParameters: toArray(pathItem.parameters),
          };
      }
    }
  }

  #writeOperation({ name, definition, pathParameters }: Operation, headingTag: string): string {
    const formatter = this.#formatter;
    // An operation's parameter overrides the path's parameter with the same location and name.
    const parameters = new Map(
      [...pathParameters, ...toArray(definition.parameters)]
        .map((parameter) => this.#resolver.resolveReference(parameter))
        .map((parameter) => [formatter.formatText(parameter.in) + formatter.formatText(parameter.name), parameter]),
    );
    const requestBody = this.#resolver.resolveReference(definition.requestBody);
    const securityNames = toArray(definition.security ?? this.#document.security).map((requirement) =>
      Object.keys(toObject(requirement))
        .map((scheme) => formatter.formatText(scheme, 'code'))
        .join(' and '),
    );
    this.#budget.charge(securityNames.length);
    const responseItems = Object.entries(toObject(definition.responses)).map(([status, value]) => {
      const response = this.#resolver.resolveReference(value);
      const headerItems = Object.entries(toObject(response.headers)).map(([header, headerValue]) =>
        this.#writeParameter({ ...this.#resolver.resolveReference(headerValue), name: header, in: 'header' }),
      );
      return (
        this.#writeEntry(status, response.description) + formatList([...headerItems, ...this.#writeContent(response)])
      );
    });
    return [
      formatter.formatText(name, headingTag),
      formatter.formatText(definition.summary, 'p'),
      definition.deprecated === true ? '<p><strong>Deprecated</strong></p>' : '',
      `<div>${formatter.formatDescription(definition.description)}</div>`,
      securityNames.some(Boolean)
        ? `<p>Authentication: ${securityNames.map((names) => names || 'none').join(' or ')}</p>`
        : '',
      formatSection(
        'Parameters',
        [...parameters.values()].map((parameter) => this.#writeParameter(parameter)),
      ),
      formatSection(
        requestBody.required === true ? 'Request body (required)' : 'Request body',
        this.#writeContent(requestBody),
        formatter.formatDescription(requestBody.description),
      ),
      formatSection('Responses', responseItems),
      ...toArray(definition['x-codeSamples'] ?? definition['x-code-samples'])
        .map(toObject)
        .map(
          ({ lang, source }) =>
            `<div>${formatter.formatText(lang, 'strong')}</div>${formatter.formatText(source, 'pre')}`,
        ),
    ].join('');
  }

  #writeParameter(parameter: JsonObject): string {
    const notes = [
      toScalarText(parameter.in) && `in ${this.#formatter.formatText(parameter.in)}`,
      parameter.required === true ? 'required' : '',
      parameter.schema && parameter.deprecated === true ? 'deprecated' : '',
    ];
    // In Swagger 2, a parameter has the keywords of its schema.
    const schema = parameter.schema ?? toObject(Object.values(toObject(parameter.content))[0]).schema ?? parameter;
    return this.#schemaWriter.writeSchema(
      this.#formatter.formatText(parameter.name, 'code'),
      schema,
      notes,
      parameter.description,
    );
  }

  /** Returns a list item for each distinct schema of a request body or a response, with its media types and example. */
  #writeContent({ content, schema }: JsonObject): string[] {
    const formatter = this.#formatter;
    if (schema) return [this.#schemaWriter.writeSchema('Body', schema)];
    const mediaGroups = Map.groupBy(
      Object.entries(toObject(content)),
      ([mediaType, media]) => toObject(toObject(media).schema).$ref ?? mediaType,
    );
    return [...mediaGroups.values()].map((group) => {
      const media = toObject(group[0]?.[1]);
      const label = group.map(([mediaType]) => formatter.formatText(mediaType, 'code')).join(', ');
      const example =
        media.example ?? this.#resolver.resolveReference(Object.values(toObject(media.examples))[0]).value;
      const exampleHtml =
        typeof example === 'object'
          ? `<div class="language-json">${formatter.formatText(formatter.stringifyValue(example, 2), 'pre')}</div>`
          : formatter.formatText(example, 'pre');
      return this.#schemaWriter.writeSchema(label, media.schema) + exampleHtml;
    });
  }

  #writeEntry(name: unknown, description: unknown): string {
    return [this.#formatter.formatText(name, 'code'), this.#formatter.formatDescription(description)]
      .filter(Boolean)
      .join(': ');
  }
}

function formatSection(title: string, items: string[], introduction = ''): string {
  return items.length > 0 ? `<p><strong>${title}</strong></p><div>${introduction}</div>${formatList(items)}` : '';
}
