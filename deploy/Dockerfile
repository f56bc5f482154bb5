# From the repository's root: docker build -f deploy/Dockerfile -t placard .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=(devel)
RUN CGO_ENABLED=0 go build -trimpath -o /placard \
      -ldflags "-s -w -X $(go list -m)/internal/version.release=${VERSION}" ./cmd/placard \
    && mkdir /empty

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build --chown=65532:65532 /empty /data
COPY --from=build --chown=65532:65532 /empty /tmp
COPY --from=build /placard /placard
USER 65532:65532
ENV PLACARD_CONFIG=/site/placard.yaml PLACARD_DATA=/data PLACARD_LISTEN=:8080 PLACARD_LOG_FORMAT=json XDG_CACHE_HOME=/data/cache
VOLUME /data
EXPOSE 8080
ENTRYPOINT ["/placard"]
CMD ["serve"]
