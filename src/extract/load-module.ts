import { createRequire } from 'node:module';

/** Loads a package synchronously on first use. Few pages need these packages, and `extract` is synchronous. */
export const loadModule = createRequire(import.meta.url) as {
  (name: 'css-select'): typeof import('css-select');
  (name: 'linkedom'): typeof import('linkedom');
  (name: '@mozilla/readability'): typeof import('@mozilla/readability');
  (name: 'mathml-to-latex'): typeof import('mathml-to-latex');
  (name: 'markdown-it'): typeof import('markdown-it').default;
  (name: 'yaml'): typeof import('yaml');
  /** The browser build, which does not load a DOM implementation. */
  (name: 'turndown/lib/turndown.browser.cjs.js'): typeof import('turndown');
};
