# SearXNG's settings.yml. The secret key comes from SEARXNG_SECRET.
use_default_settings: true
search:
  formats: [json]
server:
  # Only Leafmill can reach this server, and the limiter would block it as a bot.
  limiter: false
