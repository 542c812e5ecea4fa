/** The token that a robots.txt `User-agent` line must contain to select this crawler (RFC 9309). */
export const productToken = 'Leafmill';

export function buildUserAgent(version: string, botPageUrl: string | undefined): string {
  return `Mozilla/5.0 (compatible; ${productToken}/${version}${botPageUrl ? `; +${botPageUrl}` : ''})`;
}
