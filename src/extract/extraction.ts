import type { Content } from '../core/content.ts';
import type { Result } from '../core/failure.ts';
import type { ExtractOptions } from '../core/options.ts';

export interface ExtractInput {
  /** The final URL of the response, after redirects and including the fragment. */
  url: string;
  body: Uint8Array;
  /** The `Content-Type` header. Content sniffing takes precedence over it. */
  contentType?: string;
  /** True if `body` is a browser's UTF-8 serialization of the page, with shadow DOM and frames flattened. */
  rendered?: boolean;
  options: ExtractOptions;
  /** The requesting account's id. The pools schedule fairly between accounts. */
  account?: string;
}

/** Whether the main content requires a browser. Both reasons are snake_case codes, such as `empty_shell`. */
export type RenderDecision =
  | { needsBrowser: string; staticReason?: undefined }
  | { needsBrowser?: undefined; staticReason: string };

/**
 * With `needsBrowser`, `content` is that of the static HTML and may be empty. `redirect` is the absolute target URL of
 * a meta refresh.
 */
export type Extraction = Result<{ content: Content } & RenderDecision> | { redirect: string };
