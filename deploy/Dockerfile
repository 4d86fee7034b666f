# From the root of the repository: docker build -f deploy/Dockerfile -t pawl-fleet .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY cmd cmd
COPY internal internal
RUN CGO_ENABLED=0 go build -trimpath -o /pawl-fleet ./cmd/pawl-fleet

# Add the toolchains that your repositories' gates need.
FROM debian:stable-slim
RUN apt-get update && apt-get install -y --no-install-recommends bubblewrap ca-certificates git make \
	openssh-client \
	&& rm -rf /var/lib/apt/lists/* && useradd --create-home pawl
COPY --from=build /pawl-fleet /usr/local/bin/
# The manual names pawl.
RUN ln -s pawl-fleet /usr/local/bin/pawl
USER pawl
ENV XDG_CONFIG_HOME=/etc
ENTRYPOINT ["pawl-fleet"]
CMD ["worker"]
