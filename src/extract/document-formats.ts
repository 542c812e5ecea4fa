import { createFailure, type Failed } from '../core/failure.ts';

const openXmlPrefix = 'application/vnd.openxmlformats-officedocument';

/** The binary formats that are read. */
export const documentFormats = {
  pdf: { name: 'PDF', extensions: ['.pdf'], mediaType: 'application/pdf' },
  docx: { name: 'DOCX', extensions: ['.docx'], mediaType: `${openXmlPrefix}.wordprocessingml.document` },
  xlsx: { name: 'XLSX', extensions: ['.xlsx'], mediaType: `${openXmlPrefix}.spreadsheetml.sheet` },
  pptx: { name: 'PPTX', extensions: ['.pptx'], mediaType: `${openXmlPrefix}.presentationml.presentation` },
  odt: { name: 'ODT', extensions: ['.odt'], mediaType: 'application/vnd.oasis.opendocument.text' },
  ods: { name: 'ODS', extensions: ['.ods'], mediaType: 'application/vnd.oasis.opendocument.spreadsheet' },
  epub: { name: 'EPUB', extensions: ['.epub'], mediaType: 'application/epub+zip' },
  png: { name: 'PNG', extensions: ['.png'], mediaType: 'image/png' },
  jpeg: { name: 'JPEG', extensions: ['.jpg', '.jpeg'], mediaType: 'image/jpeg' },
  tiff: { name: 'TIFF', extensions: ['.tif', '.tiff'], mediaType: 'image/tiff' },
  webp: { name: 'WebP', extensions: ['.webp'], mediaType: 'image/webp' },
};

/** Creates the failure for a type that is not read. The message names it and lists the supported types. */
export function createUnsupportedTypeFailure(mediaType: string): Failed {
  const typeName =
    mediaType === 'application/x-cfb' ? `${mediaType} (a legacy or password-protected Office file)` : mediaType;
  const formatNames = Object.values(documentFormats).map(({ name }) => name);
  return createFailure(
    'unsupported_content',
    `The response is ${typeName}, which is not supported. The supported types are HTML, text (such as Markdown, CSV, JSON and XML), ${formatNames.join(', ')}.`,
  );
}
