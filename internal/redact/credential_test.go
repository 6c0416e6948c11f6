package redact

import (
	"net/url"
	"testing"
)

func TestCredentials(t *testing.T) {
	for _, c := range []struct {
		rest, redacted string
		credential     bool
	}{
		{"me:pw@h.example/", "h.example/", true},
		{"h.example/?apiKey=1&region=eu", "h.example/?apiKey=&region=", true},
		{"h.example/?access%5Ftoken=1", "h.example/?access%5Ftoken=", true},
		{"h.example/?keyword=a&author=b&token=", "h.example/?keyword=&author=&token=", false},
		{"h.example/?dG9r==", "h.example/", false},
		{"h.example/?c2VjcmV0LXRva2VuMQ=&v=2", "h.example/?v=", false},
		{"h.example/?hunter2&region=", "h.example/?region=", false},
	} {
		u, err := url.Parse("https://" + c.rest)
		if err != nil || HasCredential(u) != c.credential || RecordedURL(u) != "https://"+c.redacted {
			t.Errorf("%s: got %v, %s, %v", c.rest, HasCredential(u), RecordedURL(u), err)
		}
		if again, err := url.Parse(RecordedURL(u)); err != nil || RecordedURL(again) != RecordedURL(u) {
			t.Errorf("%s changes when redacted again: %v, %v", RecordedURL(u), again, err)
		}
	}
}
