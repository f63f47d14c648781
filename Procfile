release: camelpost migrate
web: HOST=${HOST:-0.0.0.0} camelpost web
worker: camelpost worker
scheduler: camelpost scheduler
