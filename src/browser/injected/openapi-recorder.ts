export interface OpenApiRecorder {
  instrumentWindow(view: typeof window): void;
  /** Returns the first OpenAPI or Swagger document that the page has read from a response, as JSON or YAML. */
  getText(): string | undefined;
}

/**
 * Inspects response bodies as the page reads them, so that Chromium need not retain a copy of each.
 * Serialized into the page: must not reference module scope.
 */
export function createOpenApiRecorder(): OpenApiRecorder {
  const maxDocumentChars = 10_000_000;
  const { parse, stringify } = JSON;
  let documentText: string | undefined;

  function hasVersionKey(value: unknown): boolean {
    const { openapi, swagger } = (value ?? {}) as Record<string, unknown>;
    const version = openapi ?? swagger;
    return (typeof version === 'string' || typeof version === 'number') && /^[23]\b/.test(String(version));
  }

  function isOpenApiText(text: string): boolean {
    if (!/^\s*\{/.test(text)) {
      // An unindented code fence or tag indicates Markdown or HTML that only quotes a document.
      return /^["']?(openapi|swagger)["']? *: *["']?[23]\b/m.test(text) && !/^(```|~~~|<)/m.test(text);
    }
    try {
      return /"(openapi|swagger)"\s*:/.test(text) && hasVersionKey(parse(text));
    } catch {
      return false;
    }
  }

  function recordBody(body: unknown): void {
    if (documentText !== undefined) return;
    if (typeof body !== 'string') {
      if (hasVersionKey(body)) recordBody(stringify(body));
    } else if (body.length <= maxDocumentChars && isOpenApiText(body)) {
      documentText = body;
    }
  }

  function recordXhrBody(this: XMLHttpRequest): void {
    recordBody(this.response);
  }

  return {
    instrumentWindow(view) {
      for (const methodName of ['text', 'json', 'blob']) {
        const readBody: () => Promise<unknown> = Reflect.get(view.Response.prototype, methodName);
        Reflect.set(view.Response.prototype, methodName, async function (this: Response) {
          const body = await readBody.call(this);
          // Swagger UI reads a document as a blob if it is served as `application/octet-stream`.
          if (methodName !== 'blob') recordBody(body);
          else if (/\.(ya?ml|json)(\?|$)/.test(this.url)) recordBody(await (body as Blob).text());
          return body;
        });
      }
      const { prototype } = view.XMLHttpRequest;
      const nativeSend: XMLHttpRequest['send'] = Reflect.get(prototype, 'send');
      prototype.send = function (...args) {
        this.addEventListener('load', recordXhrBody);
        nativeSend.apply(this, args);
      };
    },
    getText: () => documentText,
  };
}
