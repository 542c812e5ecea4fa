import { readFileSync } from 'node:fs';

export const trackerHosts = readFileSync(new URL('../../../browsers/trackers.txt', import.meta.url), 'utf8')
  .split('\n')
  .map((line) => line.trim())
  .filter((line) => line && !line.startsWith('#'));

const isWithinDomain = (hostname: string, host: string): boolean => hostname === host || hostname.endsWith(`.${host}`);

/** Returns whether `url` is on a tracker domain, unless `pageUrl` is on the same domain. */
export function isTracker(url: URL, pageUrl: URL): boolean {
  return trackerHosts.some((host) => isWithinDomain(url.hostname, host) && !isWithinDomain(pageUrl.hostname, host));
}
