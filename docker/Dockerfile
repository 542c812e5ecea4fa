# From the repository's root:
#   docker build -f docker/Dockerfile --target slim -t leafmill:0.2.0 .
#   docker build -f docker/Dockerfile --target browser -t leafmill-browser:0.2.0 .

FROM node:26-bookworm-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY . .
RUN node scripts/build.ts \
    && npm prune --omit=dev --ignore-scripts \
    && rm -r src scripts tsconfig.json package-lock.json

FROM node:26-bookworm-slim AS base
RUN apt-get update \
    && apt-get install -y --no-install-recommends tini \
    && rm -r /var/lib/apt/lists/* \
    && install -d -o 1000 -g 1000 /data \
    && ln -s /app/dist/cli.js /usr/local/bin/leafmill
# With HOME in /tmp, the root file system can be read-only.
ENV NODE_ENV=production HOST=0.0.0.0 PORT=3000 HOME=/tmp LEAFMILL_DATA_DIR=/data
WORKDIR /data
EXPOSE 3000
HEALTHCHECK --interval=10s --timeout=5s --start-period=90s \
    CMD ["node", "-e", "fetch(`http://127.0.0.1:${process.env.PORT}/readyz`).then(({ ok }) => process.exit(ok ? 0 : 1))"]
# tini reaps the orphans of a crashed Chromium, and forwards SIGTERM only to Leafmill.
ENTRYPOINT ["tini", "--", "leafmill"]

# For `gateway` and `worker static`.
FROM base AS slim
COPY --from=build /app /app
USER 1000:1000
CMD ["gateway"]

# For `worker browser` and `serve`. Run it with browsers/sandbox/seccomp.json.
FROM base AS browser
# Crawlee needs procps, LEAFMILL_EXTRA_CA needs libnss3-tools, and screenshots need the fonts.
RUN apt-get update \
    && apt-get install -y --no-install-recommends chromium-headless-shell procps libnss3-tools \
        fonts-liberation fonts-noto-cjk fonts-noto-color-emoji \
    && rm -r /var/lib/apt/lists/*
COPY --from=build /app /app
USER 1000:1000
CMD ["serve"]
