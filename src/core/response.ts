export interface Cookie {
  name: string;
  value: string;
  /** With a leading dot when the cookie also applies to subdomains. */
  domain: string;
  path: string;
  secure: boolean;
  httpOnly: boolean;
  sameSite?: 'Strict' | 'Lax' | 'None';
}

/** A document as the site served it, after redirects: everything that a browser needs to load it without a second request. */
export interface FetchedDocument {
  /** The final URL, with the fragment. */
  url: string;
  status: number;
  /** Lower-case names. Without `set-cookie` and the headers that describe the transfer (encoding, length). */
  headers: Record<string, string>;
  /** The cookies set by this response and the redirects before it. */
  cookies: Cookie[];
  /** Decompressed. */
  body: Uint8Array;
}
