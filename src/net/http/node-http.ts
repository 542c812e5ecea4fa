import https from 'node:https';

// `import 'node:http'` evaluates every export, and the `WebSocket` getter loads undici, which adds 30 ms to startup.
const http = process.getBuiltinModule('node:http');

export { http, https };
