import { hash } from 'node:crypto';

/** Returns a deterministic version 8 UUID: equal `components` give the same UUID. */
export function deriveUuid(...components: (string | number)[]): string {
  const hex = hash('sha256', JSON.stringify(components));
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-8${hex.slice(13, 16)}-8${hex.slice(17, 20)}-${hex.slice(20, 32)}`;
}
