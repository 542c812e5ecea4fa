import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const env = { ...process.env, CI: '1', DO_NOT_TRACK: '1', NEXT_TELEMETRY_DISABLED: '1', NG_CLI_ANALYTICS: 'false' };

function runCommand(cwd, command) {
  return execFileSync('nice', command.split(' '), { cwd, env, encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] });
}

/**
 * Runs `generator`, which creates the project `name` in `parentDirectory`, and installs its dependencies and
 * `packages`.
 */
function generateProject(parentDirectory, name, generator, packages = []) {
  runCommand(parentDirectory, `npx --yes ${generator}`);
  const directory = join(parentDirectory, name);
  runCommand(directory, ['npm install --no-audit --no-fund', ...packages].join(' '));
  return directory;
}

function buildProject(directory, pagePath) {
  runCommand(directory, 'npm run build');
  return readFileSync(join(directory, pagePath), 'utf8');
}

function generateViteProject(parentDirectory, template, packages) {
  return generateProject(
    parentDirectory,
    'vite',
    `create-vite@latest vite --template ${template} --no-interactive`,
    packages,
  );
}

/**
 * Returns the client-rendered and server-rendered HTML of a Vite starter. `entry` is a module that prints the app with
 * the framework's server renderer; its output replaces the match of `mountPattern`.
 */
function buildViteWithSsr(parentDirectory, { template, packages, entry, mountPattern = /(?<=<div id="app">)/ }) {
  const directory = generateViteProject(parentDirectory, template, packages);
  const client = buildProject(directory, 'dist/index.html');
  writeFileSync(join(directory, 'src/server.jsx'), entry);
  runCommand(directory, 'npx vite build --ssr src/server.jsx --outDir dist-server');
  const appHtml = runCommand(directory, 'node dist-server/server.js');
  const server = client.replace(mountPattern, () => appHtml);
  if (server === client)
    throw new Error(`dist/index.html of the ${template} starter does not match mountPattern ${mountPattern}.`);
  return { client, server };
}

function buildNext(parentDirectory) {
  const directory = generateProject(
    parentDirectory,
    'next',
    'create-next-app@latest next --yes --js --skip-install --disable-git',
  );
  // Stub the font imports, because the starter downloads Google Fonts at build time.
  const layoutPath = join(directory, 'app/layout.js');
  const fontImportPattern = /import \{(.+)\} from "next\/font\/google";/;
  writeFileSync(
    layoutPath,
    readFileSync(layoutPath, 'utf8').replace(fontImportPattern, 'const [$1] = [() => ({}), () => ({})];'),
  );
  return buildProject(directory, '.next/server/app/index.html');
}

function buildSvelteKit(parentDirectory) {
  const options = '--template minimal --no-types --add sveltekit-adapter=adapter:static --no-install';
  const directory = generateProject(parentDirectory, 'kit', `sv@latest create kit ${options}`);
  const buildVariant = (ssr) => {
    writeFileSync(join(directory, 'src/routes/+layout.js'), `export const prerender = true, ssr = ${ssr};`);
    return buildProject(directory, 'build/index.html');
  };
  return { client: buildVariant(false), server: buildVariant(true) };
}

function buildAngular(parentDirectory, name, ssr) {
  const directory = generateProject(
    parentDirectory,
    name,
    `@angular/cli@latest new ${name} --defaults --skip-git --skip-install --ssr=${ssr}`,
  );
  return buildProject(directory, `dist/${name}/browser/index.html`);
}

/**
 * Each function generates its starter in an empty directory and returns the home page HTML of both production builds.
 */
export const starterBuilders = {
  react: (directory) => ({
    client: buildProject(generateViteProject(directory, 'react'), 'dist/index.html'),
    server: buildNext(directory),
  }),
  vue: (directory) =>
    buildViteWithSsr(directory, {
      template: 'vue',
      entry: `import { createSSRApp } from 'vue';
        import { renderToString } from 'vue/server-renderer';
        import App from './App.vue';
        console.log(await renderToString(createSSRApp(App)));`,
    }),
  svelte: buildSvelteKit,
  lit: (directory) =>
    buildViteWithSsr(directory, {
      template: 'lit',
      packages: ['@lit-labs/ssr'],
      mountPattern: /<my-element>[^]*<\/my-element>/,
      entry: `import { render } from '@lit-labs/ssr';
        import { collectResult } from '@lit-labs/ssr/lib/render-result.js';
        import { readFileSync } from 'node:fs';
        import { html, unsafeStatic } from 'lit/static-html.js';
        globalThis.window = globalThis;
        await import('./my-element.js');
        const [element] = /<my-element>[^]*<.my-element>/.exec(readFileSync('index.html', 'utf8'));
        console.log(await collectResult(render(html\`\${unsafeStatic(element)}\`)));`,
    }),
  preact: (directory) =>
    buildViteWithSsr(directory, {
      template: 'preact',
      packages: ['preact-render-to-string'],
      entry: `import { render } from 'preact-render-to-string';
        import { App } from './app.jsx';
        console.log(render(<App />));`,
    }),
  angular: (directory) => ({
    client: buildAngular(directory, 'client', false),
    server: buildAngular(directory, 'server', true),
  }),
};
