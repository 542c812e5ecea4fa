import type { Content } from './content.ts';

/** Every reason for which a site or a stated limit can withhold part of a page. `docs/api.md` describes each. */
export const warningCodes = [
  'request_failed',
  'request_pending',
  'scroll_limit',
  'load_more',
  'next_page',
  'frame_not_read',
  'pages_not_read',
  'text_not_read',
  'input_reduced',
] as const;

export type WarningCode = (typeof warningCodes)[number];

export interface Warning {
  code: WarningCode;
  message: string;
}

/** Returns all warnings of a page or a document. A complete one has none. */
export function listWarnings({ warnings = [], pdf }: Content): Warning[] {
  return pdf?.warning ? [...warnings, { code: 'pages_not_read', message: pdf.warning }] : warnings;
}

export function formatWarning({ code, message }: Warning): string {
  return `${code}: ${message}`;
}
