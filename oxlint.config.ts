import { defineConfig } from 'oxlint';

/** The directories of `src/`, from top to bottom. Each imports only from those after it. */
const layers = [
  'cli',
  'library',
  'server',
  'gateway',
  'tools',
  'accounts',
  'providers',
  'webhooks',
  'jobs',
  'pipeline',
  'queue',
  'browser',
  'extract',
  'net',
  'store',
  'core',
];
/** The directories of `src/gateway/` that each translate one API. None imports another. */
const dialects = ['reader', 'firecrawl', 'tools', 'admin', 'dashboard'];
const browserLibraries = ['@crawlee/*', 'playwright-core'];

/** Forbids `layer` to import the layers above it and the sibling directories in `forbiddenSiblings`. */
function createImportRule(directory: string, layer: string, forbiddenSiblings: string[] = []) {
  const upperLayers = layers.slice(0, layers.indexOf(layer));
  const group = [
    ...upperLayers.map((name) => `../**/${name}/**`),
    ...forbiddenSiblings.map((name) => `../${name}/**`),
    ...(layer === 'browser' ? [] : browserLibraries),
  ];
  const message = `src/${directory}/ may import only from the layers below it (see oxlint.config.ts).`;
  return {
    files: [`src/${directory}/**`],
    rules: { 'no-restricted-imports': ['error', { patterns: [{ group, message }] }] },
  };
}

export default defineConfig({
  plugins: ['typescript', 'unicorn', 'oxc', 'import'],
  categories: { correctness: 'error' },
  rules: {
    'import/no-cycle': 'error',
    eqeqeq: 'error',
    'object-shorthand': 'error',
    'typescript/no-misused-promises': 'error',
    'typescript/no-floating-promises': [
      'error',
      {
        allowForKnownSafeCalls: [{ from: 'package', package: 'node:test', name: ['test', 'it', 'describe', 'suite'] }],
      },
    ],
    'typescript/no-meaningless-void-operator': 'off',
    'typescript/unbound-method': 'off',
  },
  overrides: [
    ...layers.map((layer) => createImportRule(layer, layer)),
    ...dialects.map((dialect) =>
      createImportRule(
        `gateway/${dialect}`,
        'gateway',
        dialects.filter((name) => name !== dialect),
      ),
    ),
    {
      files: ['src/**'],
      rules: {
        'typescript/explicit-function-return-type': ['error', { allowExpressions: true }],
        'typescript/no-explicit-any': 'error',
      },
    },
    { files: ['test/**'], rules: { 'typescript/require-array-sort-compare': 'off' } },
  ],
});
