import type { Logger } from '../core/log.ts';

/** Removes control characters except line feed and tab, so that a page's text cannot control the terminal. */
export function stripControlCharacters(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]/gu, '');
}

export function printToStdout(text: string): void {
  process.stdout.write(`${process.stdout.isTTY ? stripControlCharacters(text) : text.replace(/\n$/, '')}\n`);
}

export function printToStderr(text: string): void {
  process.stderr.write(`${stripControlCharacters(text)}\n`);
}

/** The logger of interactive commands. It prints only errors, as plain text. */
export const terminalLogger: Logger = {
  info() {},
  warn() {},
  error: (fields, message) => printToStderr(`${message}: ${(fields as { err?: Error }).err?.stack ?? ''}`),
};

/** The loggers of an embedded instance. A Chromium installation also prints its progress. */
export const embeddedLoggers: { log: Logger; installLog: Logger } = {
  log: terminalLogger,
  installLog: { ...terminalLogger, info: (_, message) => printToStderr(message) },
};
