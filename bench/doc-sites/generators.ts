import { readFileSync } from 'node:fs';
import { extname, join } from 'node:path';
import { installNpmPackages, installPythonPackages, runCommand, writeFiles } from './commands.ts';

/** Writes `pages`, and the page in features/ that uses the generator's own syntax for tabs, admonitions and code. */
function writePages(directory, pages, featureFileName, formatPage = (markdown, _name) => markdown) {
  writeFiles(directory, {
    ...Object.fromEntries([...pages].map(([name, markdown]) => [`${name}.md`, formatPage(markdown, name)])),
    [`features${extname(featureFileName)}`]: readFileSync(join(import.meta.dirname, 'features', featureFileName)),
  });
}

/** Each function builds `pages` in `directory`, and returns a function from a page's name to the path of its HTML. */
export const siteBuilders = {
  VitePress(directory, pages) {
    installNpmPackages(directory, ['vitepress']);
    writePages(join(directory, 'docs'), pages, 'vitepress.md');
    const config = {
      ignoreDeadLinks: true,
      // Vue would compile the manuals' `<string>` and `{{ … }}` as template syntax.
      markdown: { html: false, lineNumbers: true },
      vue: { template: { compilerOptions: { delimiters: ['{%%', '%%}'] } } },
      themeConfig: { sidebar: [...pages.keys()].map((name) => ({ text: name, link: `/${name}` })) },
    };
    writeFiles(directory, { 'docs/.vitepress/config.mjs': `export default ${JSON.stringify(config)};` });
    runCommand(directory, 'npx vitepress build docs');
    return (name) => `docs/.vitepress/dist/${name}.html`;
  },

  'MkDocs Material'(directory, pages) {
    installPythonPackages(directory, ['mkdocs-material']);
    writePages(join(directory, 'docs'), pages, 'mkdocs.md');
    const config = {
      site_name: 'Manual',
      theme: { name: 'material', features: ['content.code.copy', 'navigation.footer'] },
      markdown_extensions: [
        'admonition',
        'pymdownx.superfences',
        { 'pymdownx.highlight': { pygments_lang_class: true } },
        { toc: { permalink: true } },
        { 'pymdownx.tabbed': { alternate_style: true } },
      ],
    };
    writeFiles(directory, { 'mkdocs.yml': JSON.stringify(config) });
    runCommand(directory, '.venv/bin/mkdocs build --quiet');
    return (name) => `site/${name}/index.html`;
  },

  Sphinx(directory, pages) {
    installPythonPackages(directory, ['sphinx', 'myst-parser', 'sphinx-design']);
    writePages(join(directory, 'docs'), pages, 'sphinx.rst');
    writeFiles(directory, {
      'docs/conf.py': "extensions = ['myst_parser', 'sphinx_design']\n",
      'docs/index.rst': 'Manual\n======\n\n.. toctree::\n   :glob:\n\n   *\n',
    });
    runCommand(directory, '.venv/bin/sphinx-build --silent docs site');
    return (name) => `site/${name}.html`;
  },

  Starlight(directory, pages) {
    installNpmPackages(directory, ['astro', '@astrojs/starlight']);
    const addFrontMatter = (markdown, name) => `---\ntitle: ${name}\n---\n\n${markdown}`;
    writePages(join(directory, 'src/content/docs'), pages, 'starlight.mdx', addFrontMatter);
    writeFiles(directory, {
      'astro.config.mjs': `import starlight from '@astrojs/starlight';
        export default { integrations: [starlight({ title: 'Manual', pagefind: false })] };`,
      'src/content.config.mjs': `import { defineCollection } from 'astro:content';
        import { docsLoader } from '@astrojs/starlight/loaders';
        import { docsSchema } from '@astrojs/starlight/schema';
        export const collections = { docs: defineCollection({ loader: docsLoader(), schema: docsSchema() }) };`,
    });
    runCommand(directory, 'npx astro build');
    return (name) => `dist/${name}/index.html`;
  },

  Docusaurus(directory, pages) {
    installNpmPackages(directory, ['@docusaurus/core', '@docusaurus/preset-classic', 'react', 'react-dom']);
    writePages(join(directory, 'docs'), pages, 'docusaurus.mdx');
    const config = {
      title: 'Manual',
      url: 'https://manual.example',
      baseUrl: '/',
      onBrokenLinks: 'ignore',
      onBrokenAnchors: 'ignore',
      markdown: { format: 'detect', hooks: { onBrokenMarkdownLinks: 'ignore' } },
      presets: [['classic', { blog: false }]],
    };
    writeFiles(directory, { 'docusaurus.config.js': `module.exports = ${JSON.stringify(config)};` });
    runCommand(directory, 'npx docusaurus build --no-minify');
    return (name) => `build/docs/${name}/index.html`;
  },
};
