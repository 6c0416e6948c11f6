FROM --platform=$BUILDPLATFORM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
# The image holds the release archive's binary and licences. SQLite needs /tmp for large sorts.
RUN make dist PLATFORMS=linux/$TARGETARCH \
    && mkdir -p /image/usr/local/bin /image/usr/share/doc/lookout /image/etc/ssl/certs /image/tmp /empty \
    && tar -xzf dist/*.tar.gz -C /image/usr/share/doc/lookout --strip-components=1 \
    && mv /image/usr/share/doc/lookout/lookout /image/usr/local/bin/ \
    && cp /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/ \
    && chmod 1777 /image/tmp

FROM scratch
COPY --from=build /image /
COPY --from=build --chown=65532:65532 /empty /data
USER 65532:65532
ENV PATH=/usr/local/bin LOOKOUT_DATA=/data LOOKOUT_LISTEN=:8377
VOLUME /data
EXPOSE 8377
ENTRYPOINT ["lookout"]
CMD ["serve"]
