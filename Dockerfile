FROM python:3.11-slim-bookworm AS build
RUN apt-get update \
    && apt-get install --yes --no-install-recommends gcc libc6-dev \
    && rm -rf /var/lib/apt/lists/*
WORKDIR /source
COPY pyproject.toml setup.py MANIFEST.in README.md constraints.txt ./
COPY solvers solvers
COPY db db
COPY worker worker
COPY casemill casemill
RUN python -m venv /opt/casemill \
    && /opt/casemill/bin/pip install --no-cache-dir --constraint constraints.txt .

# The compiler stays behind. For packs that build, see docs/deployment.md.
FROM python:3.11-slim-bookworm
RUN useradd --create-home --uid 10001 casemill && install -d -o casemill /data
COPY --from=build /opt/casemill /opt/casemill
ENV PATH=/opt/casemill/bin:$PATH CASEMILL_HOME=/data PYTHONUNBUFFERED=1
USER 10001
WORKDIR /home/casemill
EXPOSE 8640
CMD ["casemill", "serve", "--host", "0.0.0.0"]
