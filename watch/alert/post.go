package alert

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"syscall"
	"time"

	"github.com/mcplookout/lookout/internal/fetch"
	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/internal/suite"
	"github.com/mcplookout/lookout/store"
)

const requestTimeout = 15 * time.Second

// failure is why an attempt was not accepted.
type failure struct {
	// cause is in our own words, since Go's errors and the receiver's answer can quote the URL.
	cause      string
	retryAfter time.Duration
	// refused is set when the receiver may take issue with this message alone.
	refused bool
}

// post follows no redirect, and returns nil for a 2xx.
func (w *Webhook) post(ctx context.Context, id string, body []byte) *failure {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.options.URL.String(), bytes.NewReader(body))
	if err != nil {
		return &failure{cause: "its URL is unusable"}
	}
	timestamp := strconv.FormatInt(w.views.Now().Unix(), 10)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "Lookout/"+suite.BuildVersion())
	request.Header.Set("Webhook-Id", id)
	request.Header.Set("Webhook-Timestamp", timestamp)
	request.Header.Set("Webhook-Signature", w.options.Secret.sign(id, timestamp, body))
	response, err := w.client.Do(request)
	if err != nil {
		return &failure{cause: causeOf(err)}
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 4<<10) // only so that the connection can be used again

	status := response.StatusCode
	if status/100 == 2 {
		return nil
	}
	asked, _ := fetch.RetryAfter(response.Header, w.views.Now())
	failed := &failure{cause: fmt.Sprintf("it answered %d %s", status, http.StatusText(status)),
		retryAfter: min(asked, store.MaxAlertWait),
		refused:    status/100 == 4 && status != http.StatusRequestTimeout && status != http.StatusTooManyRequests}
	if status/100 == 3 {
		failed.cause += ", and redirects are not followed"
	}
	return failed
}

func causeOf(err error) string {
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return "its host name did not resolve"
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "its TLS certificate is not valid"
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno.Error()
	}
	switch {
	case errors.Is(err, netguard.ErrRefused):
		return "its address is one that Lookout never contacts"
	case errors.Is(err, context.DeadlineExceeded):
		return "no answer within " + requestTimeout.String()
	}
	return "the connection gave no HTTP response"
}
