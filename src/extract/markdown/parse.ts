import type MarkdownIt from 'markdown-it';
import { loadModule } from '../load-module.ts';

let parser: InstanceType<typeof MarkdownIt> | undefined;

/** Converts Markdown to HTML. Embedded HTML is retained, and a bare URL with a scheme becomes a link if `linkify`. */
export function renderMarkdown(markdown: string, linkify = false): string {
  if (!parser) {
    parser = new (loadModule('markdown-it'))({ html: true });
    parser.linkify.set({ fuzzyLink: false, fuzzyEmail: false });
  }
  return parser.set({ linkify }).render(markdown);
}
