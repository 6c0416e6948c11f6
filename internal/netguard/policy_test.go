package netguard

import (
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"syscall"
	"testing"
)

// Only the decision function is called here: none of these addresses is dialled.
func TestCheck(t *testing.T) {
	const origin = "tools.example:8080"
	typed := Policy{}.Trusting(&url.URL{Scheme: "http", Host: origin})
	everything, err := ParseRanges([]string{"0.0.0.0/0", "::/0"})
	if err != nil {
		t.Fatal(err)
	}
	for addresses, want := range map[string]struct{ public, typed, allowed bool }{
		"93.184.216.34 2606:2800::1 ::ffff:93.184.216.34":                                          {true, true, true},
		"127.0.0.1 127.9.9.9 ::1 ::ffff:127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 fd12::1": {false, true, true},
		"100.64.0.1 198.18.0.1":                                                     {false, true, true},
		"192.0.2.1 240.0.0.1 64:ff9b::a00:1 2002:a00:1::":                           {false, false, true},
		"169.254.169.254 ::ffff:169.254.0.1 fe80::1 fe80::1%eth0 224.0.0.1 ff02::1": {},
		"100.100.100.200 168.63.129.16 fd00:ec2::254":                               {},
	} {
		for text := range strings.FieldsSeq(addresses) {
			addr := netip.MustParseAddr(text)
			got := want
			got.public = Policy{}.Check(origin, addr) == nil
			got.typed = typed.Check("Tools.example:8080", addr) == nil
			got.allowed = Policy{Allow: everything}.Check(origin, addr) == nil
			if got != want {
				t.Errorf("%s: got %+v, want %+v", text, got, want)
			}
			for _, other := range []string{"tools.example:8081", "other.example:8080"} {
				if (typed.Check(other, addr) == nil) != want.public {
					t.Errorf("%s: trust reaches %s", text, other)
				}
			}
		}
	}
}

func TestClientDecidesOnTheResolvedAddress(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	byName, _ := url.Parse(strings.Replace(server.URL, "127.0.0.1", "localhost", 1))
	if _, err := (Policy{}).DialContext(t.Context(), "tcp", byName.Host); !errors.Is(err, ErrRefused) {
		t.Errorf("got %v, want a refusal", err)
	}
	resp, err := Policy{}.Trusting(byName).Client().Get(byName.String())
	if err != nil {
		t.Fatal(err)
	}
	_ = resp.Body.Close()
}

func TestParseRanges(t *testing.T) {
	got, err := ParseRanges([]string{" 10.1.2.3/8", "::1"})
	if err != nil || got[0].String() != "10.0.0.0/8" || got[1].String() != "::1/128" {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := ParseRanges([]string{"10/8"}); err == nil {
		t.Error("10/8 was accepted")
	}
}

func TestIsLocalFault(t *testing.T) {
	dial := func(errno syscall.Errno) error {
		return &net.OpError{Op: "dial", Err: os.NewSyscallError("connect", errno)}
	}
	for err, want := range map[error]bool{
		dial(syscall.EMFILE):                                   true,
		dial(syscall.ENETUNREACH):                              true,
		dial(syscall.ECONNREFUSED):                             false,
		dial(syscall.EHOSTUNREACH):                             false,
		&net.DNSError{Err: dial(syscall.ENETUNREACH).Error()}:  true,
		&net.DNSError{Err: dial(syscall.ECONNREFUSED).Error()}: true,
		&net.DNSError{Err: "no such host", IsNotFound: true}:   false,
	} {
		if IsLocalFault(err) != want {
			t.Errorf("%v: want %v", err, want)
		}
	}
}
