// Builds dist/ for `npm pack` and for installs from Git, where npm may not have installed the development dependencies.
import { ensureDependencies } from './dependencies.ts';

process.chdir(`${import.meta.dirname}/..`);
ensureDependencies();
await import('./build.ts');
