export { extractBytes as default } from '../extract.ts';
