import { extname } from 'node:path';
import { Busboy, type BusboyHeaders, type BusboyInstance } from '@fastify/busboy';
import type { Request } from 'express';
import { createFailure, type Result } from '../../core/failure.ts';
import { documentFormats } from '../../extract/document-formats.ts';
import { maxBodyBytes } from '../middleware/http.ts';

/** The supported upload formats. Each of `extensions` maps to the first of `mimeTypes`. */
export const uploadFormats = [
  ...Object.entries(documentFormats).map(([format, { extensions, mediaType }]) => ({
    format,
    extensions,
    mimeTypes: [mediaType],
  })),
  { format: 'html', extensions: ['.html', '.htm', '.xhtml'], mimeTypes: ['text/html', 'application/xhtml+xml'] },
  { format: 'markdown', extensions: ['.md'], mimeTypes: ['text/markdown'] },
  { format: 'text', extensions: ['.txt'], mimeTypes: ['text/plain'] },
];

export interface UploadForm {
  file: { name: string; body: Uint8Array; contentType: string };
  options: unknown;
}

const maxOptionsBytes = 1_000_000;
const invalidFormMessage = 'The body must be a multipart form with a "file" part and an optional JSON "options" field.';

/** Parses the multipart fields `file` and `options`, in either order. */
export function parseUploadForm(req: Request): Promise<Result<UploadForm>> {
  return new Promise((resolve) => {
    const rejectForm = (message: string): void => {
      req.unpipe().resume();
      resolve(createFailure('invalid_parameter', message));
    };
    const limits = { files: 1, fields: 20, fileSize: maxBodyBytes, fieldSize: maxOptionsBytes };
    let parser: BusboyInstance;
    try {
      parser = new Busboy({ headers: req.headers as BusboyHeaders, limits });
    } catch {
      return rejectForm(invalidFormMessage);
    }
    const handleStreamError = (error: unknown): void =>
      rejectForm(`The multipart form cannot be parsed: ${(error as Error).message}.`);
    const chunks: Buffer[] = [];
    let fileInfo: { filename?: string; mimeType: string } | undefined;
    let options: unknown = {};
    parser.on('file', (fieldName, stream, filename, _encoding, mimeType) => {
      fileInfo = { filename, mimeType };
      stream.on('data', (chunk: Buffer) => chunks.push(chunk)).on('error', handleStreamError);
      stream.on('limit', () =>
        rejectForm(`The file is larger than the limit of ${maxBodyBytes.toLocaleString('en')} bytes.`),
      );
      if (fieldName !== 'file') rejectForm(invalidFormMessage);
    });
    parser.on('field', (fieldName, text) => {
      if (fieldName !== 'options') return rejectForm(invalidFormMessage);
      try {
        options = JSON.parse(text);
      } catch {
        rejectForm(`options must be JSON, of at most ${maxOptionsBytes.toLocaleString('en')} bytes.`);
      }
    });
    parser.on('filesLimit', () => rejectForm('The form must contain only one file.')).on('error', handleStreamError);
    parser.on('finish', () => {
      const body = Buffer.concat(chunks.splice(0));
      if (!fileInfo) return rejectForm(invalidFormMessage);
      if (body.length === 0) return rejectForm('The file is empty (0 bytes).');
      const name = fileInfo.filename || 'upload';
      resolve({ ok: true, options, file: { name, body, contentType: resolveContentType(name, fileInfo.mimeType) } });
    });
    req.on('error', handleStreamError).pipe(parser);
  });
}

/**
 * Returns `declaredType`, unless it is generic and `filename` has a known extension. The SDKs declare every string as
 * `text/plain` and every buffer as `application/octet-stream`.
 */
function resolveContentType(filename: string, declaredType: string): string {
  if (declaredType !== 'text/plain' && declaredType !== 'application/octet-stream') return declaredType;
  const extension = extname(filename).toLowerCase();
  return uploadFormats.find(({ extensions }) => extensions.includes(extension))?.mimeTypes[0] ?? declaredType;
}
