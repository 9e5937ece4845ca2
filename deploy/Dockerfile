FROM node:24-slim AS node

FROM python:3.13-slim

# Bubblewrap needs namespaces, which Docker refuses by default. The sandbox is then Landlock.
# The mounted projects belong to another user, which git would otherwise refuse.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap git libgomp1 libstdc++6 openssh-client \
    && rm -rf /var/lib/apt/lists/* \
    && git config --system safe.directory '*' \
    && useradd --create-home --uid 10001 ratchet

# What projects need to install their dependencies and to run.
COPY --from=node /usr/local/bin/node /usr/local/bin/node
COPY --from=node /usr/local/lib/node_modules/npm /usr/local/lib/node_modules/npm
RUN ln -s ../lib/node_modules/npm/bin/npm-cli.js /usr/local/bin/npm \
    && ln -s ../lib/node_modules/npm/bin/npx-cli.js /usr/local/bin/npx \
    && pip install --no-cache-dir uv \
    && node --version && npm --version && uv --version

COPY pyproject.toml constraints.txt README.md /src/
COPY app /src/app
COPY schemas /src/schemas
COPY workers /src/workers
RUN pip install --no-cache-dir --constraint /src/constraints.txt '/src[local]' && rm -rf /src

USER ratchet
WORKDIR /home/ratchet
# A new volume takes its owner from the folder that it covers.
RUN mkdir .cache
ENV PYTHONUNBUFFERED=1
EXPOSE 8321
CMD ["python", "-m", "app.interfaces.server"]
