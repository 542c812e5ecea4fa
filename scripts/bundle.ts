import { globSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, relative, resolve, sep } from 'node:path';
import { build, type Plugin } from 'esbuild';

/** Replaces the compiled module `file` with a bundle of its static imports, and writes their licenses next to it. */
export async function bundleInPlace(file: string): Promise<void> {
  const externalDynamicImports: Plugin = {
    name: 'external-dynamic-imports',
    setup: (bundler) =>
      bundler.onResolve({ filter: /./ }, ({ kind, path, resolveDir }) => {
        if (kind !== 'dynamic-import') return undefined;
        return {
          external: true,
          path: path.startsWith('.')
            ? `./${relative(dirname(file), resolve(resolveDir, path)).replaceAll(sep, '/')}`
            : path,
        };
      }),
  };
  const { metafile } = await build({
    absWorkingDir: process.cwd(),
    entryPoints: [file],
    outfile: file,
    allowOverwrite: true,
    bundle: true,
    minify: true,
    platform: 'node',
    format: 'esm',
    metafile: true,
    plugins: [externalDynamicImports],
    banner: { js: "const require = process.getBuiltinModule('module').createRequire(import.meta.url);" },
  });
  const packageDirectories = Object.keys(metafile.inputs).flatMap(
    (path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? [],
  );
  const licensePaths = [...new Set(packageDirectories)].flatMap((directory) =>
    globSync(`${directory}/[Ll][Ii][Cc][Ee][Nn]*`),
  );
  writeFileSync(
    `${file}.licences.txt`,
    licensePaths.map((path) => `${path}\n\n${readFileSync(path, 'utf8')}`).join('\n\n'),
  );
}
