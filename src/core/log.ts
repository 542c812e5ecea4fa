/** The subset of pino's interface that Leafmill uses. */
export type Logger = Record<'info' | 'warn' | 'error', (fields: object, message: string) => void>;
