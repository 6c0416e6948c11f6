package limits

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
)

// The hosts that these catalogues list are only named: sync and track probe nothing.

func sourceServing(t *testing.T, answer http.HandlerFunc) string {
	server := httptest.NewServer(answer)
	t.Cleanup(server.Close)
	return server.URL
}

func sourceSaying(t *testing.T, body string) string {
	return sourceServing(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) })
}

func sourceWithoutEnd(t *testing.T) string {
	return sourceServing(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		zipped, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
		for spaces, err := strings.Repeat(" ", 1<<16), error(nil); err == nil; {
			_, err = io.WriteString(zipped, spaces)
		}
	})
}

// sourceList is a JSON array of so many copies.
func sourceList(item string, count int) string {
	return "[" + strings.Repeat(item+",", count-1) + item + "]"
}

func sourceSays(t *testing.T, lookout *harness.Lookout, status int, want string, args ...string) {
	t.Helper()
	cmd := lookout.Command(args...)
	if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != status || !strings.Contains(string(out), want) {
		t.Errorf("lookout %s: status %d, want %d and %q:\n%.1500s", args, cmd.ProcessState.ExitCode(), status, want, out)
	}
}

// sourceStocked has one listing of each catalogue, which must outlast the test.
func sourceStocked(t *testing.T) *harness.Lookout {
	lookout := capped(t)
	catalogue := sourceSaying(t, `{"items":[{"resource":"https://pay.acme.com/x"}],
		"servers":[{"name":"io.github.acme/tides","packages":[{"registryType":"npm","identifier":"tides"}]}]}`)
	lookout.Run("sync", "--registry", catalogue, "--bazaar", catalogue)
	t.Cleanup(func() {
		for _, ref := range []string{"io.github.acme/tides", "x402/pay.acme.com"} {
			if history := lookout.Run("history", ref, "--json"); strings.Contains(history, "listing_changed") || !strings.Contains(history, `"tracked"`) {
				t.Errorf("%s did not stay as it was: %s", ref, history)
			}
		}
	})
	return lookout
}

func TestARegistryPastItsLimits(t *testing.T) {
	testbed.Slow(t)
	t.Parallel()
	lookout := sourceStocked(t)
	for want, address := range map[string]string{
		"over 33554432 bytes":       sourceWithoutEnd(t),
		"over 2000000 JSON values":  sourceSaying(t, sourceList("0", 16_000_000)),
		"over 50000 records":        sourceSaying(t, sourceList("0", 1_999_000)),
		"cursor of over 4096 bytes": sourceSaying(t, `{"servers":[],"metadata":{"nextCursor":"`+strings.Repeat("a", 4097)+`"}}`),
	} {
		sourceSays(t, lookout, 2, want, "sync", "--registry", address)
	}
	// The most that a page can hold, of what costs most for its bytes.
	full := `{"name":"a.b/c","description":"` + strings.Repeat("a", 550) + `","packages":` + sourceList("{}", 17) + `}`
	sourceSays(t, lookout, 0, "records read  50,000", "sync", "--registry", sourceSaying(t, sourceList(full, 50_000)))
}

func TestABazaarPastItsLimits(t *testing.T) {
	testbed.Slow(t)
	t.Parallel()
	// The catalogue has no end. It has few hosts, since storing is not what is tested.
	endless := func(perPage int, fields string) string {
		return sourceServing(t, func(w http.ResponseWriter, r *http.Request) {
			offset, _ := strconv.Atoi(r.URL.Query().Get("offset"))
			items := make([]string, perPage)
			for i := range items {
				items[i] = fmt.Sprintf(`{"resource":"https://h%d.example/%d"%s}`, (offset+i)/25_000, offset+i, fields)
			}
			fmt.Fprintf(w, `{"items":[%s]}`, strings.Join(items, ","))
		})
	}
	lookout := sourceStocked(t)
	for want, address := range map[string]string{
		"over 16777216 bytes":     sourceWithoutEnd(t),
		"over 500000 JSON values": sourceSaying(t, `{"items":`+sourceList("{}", 5_000_000)+`}`),
	} {
		sourceSays(t, lookout, 2, want, "sync", "--bazaar", address)
	}
	sourceSays(t, lookout, 0, "240,000 no url", "sync", "--bazaar", sourceSaying(t, `{"items":`+sourceList("{}", 240_000)+`}`))

	var examples []string
	for i := range 32 {
		examples = append(examples, fmt.Sprintf(`"%d":"a"`, i))
	}
	heavy := `,"extensions":{"bazaar":{"info":{"input":{"queryParams":{` + strings.Join(examples, ",") + `}}}}}`
	sourceSays(t, lookout, 2, "over 200000 resources or 64 MiB", "sync", "--bazaar", endless(3000, heavy))
	if testbed.All() { // it stores 200,000 resources
		sourceSays(t, lookout, 2, "over 200000 resources or 64 MiB", "sync", "--bazaar", endless(25_000, `,"description":"`+strings.Repeat("a", 280)+`"`))
	}
}

func TestAChainProviderPastItsLimits(t *testing.T) {
	t.Parallel()
	block := func(number string) string {
		return sourceServing(t, func(w http.ResponseWriter, r *http.Request) {
			call, result := string(testbed.Must(io.ReadAll(r.Body))), `"0x2105"`
			if _, asked, found := strings.Cut(call, `"params":["`); found {
				asked, _, _ = strings.Cut(strings.Replace(asked, "finalized", number, 1), `"`)
				result = `{"number":"` + asked + `","timestamp":"0x70000000"}`
			}
			fmt.Fprintf(w, `{"jsonrpc":"2.0","id":1,"result":%s}`, result)
		})
	}
	lookout := sourceStocked(t)
	for want, address := range map[string]string{
		"over 16777216 bytes":      sourceWithoutEnd(t),
		"over 500000 JSON values":  sourceSaying(t, `{"jsonrpc":"2.0","id":1,"result":`+sourceList("{}", 5_000_000)+`}`),
		"impossible number":        block("0xffffffffffffffff"),
		"over 130000000 blocks in": block("0x10000000"),
	} {
		sourceSays(t, lookout, 2, want, "sync", "--base-rpc", address)
	}
}

func TestEnrichmentPastItsLimits(t *testing.T) {
	t.Parallel()
	enrich := func(service, bootstrap string) []string {
		return []string{"sync", "--log-level", "debug", "--enrich", "--github-api", service, "--deps-dev-api", service, "--rdap-bootstrap", bootstrap}
	}
	endless := sourceWithoutEnd(t)
	sourceSays(t, sourceStocked(t), 0, "over 16777216 bytes", enrich(endless, endless)...)

	var bootstrap string
	bootstrap = sourceServing(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/" {
			fmt.Fprintf(w, `{"services":[[["com"],["%s/"]]]}`, bootstrap)
		} else {
			_, _ = io.WriteString(w, strings.Repeat(" ", 2<<20))
		}
	})
	dense := sourceSaying(t, `{"versions":`+sourceList("{}", 5_000_000)+`}`)
	out, _ := sourceStocked(t).Command(enrich(dense, bootstrap)...).CombinedOutput()
	if text := string(out); strings.Count(text, "0 answered, 1 failed") != 3 || strings.Count(text, "over 1048576 bytes") != 2 || !strings.Contains(text, "over 500000 JSON values") {
		t.Errorf("each of the three services should have been refused: %s", text)
	}
	sourceSays(t, sourceStocked(t), 0, "deps.dev      1 answered", enrich(sourceSaying(t, `{"versions":`+sourceList(`{"isDefault":true}`, 249_000)+`}`), bootstrap)...)
}

func TestAFileOfURLsPastItsLimits(t *testing.T) {
	testbed.Slow(t)
	t.Parallel()
	lookout, file := capped(t), filepath.Join(t.TempDir(), "urls.txt")
	track := func(status int, want, text string) {
		testbed.Check(os.WriteFile(file, []byte(text), 0o600))
		sourceSays(t, lookout, status, want, "track", "--json", "--not-secret", "--from", file)
	}
	track(2, "16 MiB", strings.Repeat("\n", 16<<20+1))
	track(2, "over 100000 URLs", strings.Repeat("a\n", 8<<20))
	track(2, "line 1, is not tracked", "http://127.0.0.1:1/"+strings.Repeat("a/", 8<<20-10))
	track(0, "127.0.0.1:1/last", strings.Repeat("\n", 16<<20-100)+"http://127.0.0.1:1/last")
	if testbed.All() { // it stores 100,000 listings
		var urls strings.Builder
		for i := range 100_000 {
			fmt.Fprintf(&urls, "http://127.0.0.1:1/%s%d\n", strings.Repeat("a/", 70), i)
		}
		track(0, "/99999", urls.String())
	}
}

func TestABackupPastItsLimits(t *testing.T) {
	t.Parallel()
	for want, write := range map[string]func(out *tar.Writer, zipped io.Writer){
		"expands over 100 times": func(out *tar.Writer, _ io.Writer) {
			testbed.Check(out.WriteHeader(&tar.Header{Name: "archive.db", Size: 1 << 40}))
			testbed.Must(out.Write(make([]byte, 100<<20)))
		},
		"which no backup does": func(out *tar.Writer, zipped io.Writer) {
			testbed.Check(errors.Join(out.WriteHeader(&tar.Header{Name: "archive.db"}), out.Close()))
			testbed.Must(zipped.Write(make([]byte, 100<<20)))
		},
		"key file of over 16 MiB": func(out *tar.Writer, _ io.Writer) {
			testbed.Check(out.WriteHeader(&tar.Header{Name: "keys/keys.json", Size: 17 << 20}))
		},
		"its database is empty": func(out *tar.Writer, _ io.Writer) {
			testbed.Check(errors.Join(out.WriteHeader(&tar.Header{Name: "archive.db"}), out.Close()))
		},
	} {
		lookout, file := capped(t), testbed.Must(os.Create(filepath.Join(t.TempDir(), "backup.tar.gz")))
		zipped := testbed.Must(gzip.NewWriterLevel(file, gzip.BestSpeed))
		write(tar.NewWriter(zipped), zipped)
		testbed.Check(errors.Join(zipped.Close(), file.Close()))
		sourceSays(t, lookout, 2, want, "restore", file.Name())
		if left := testbed.Must(os.ReadDir(lookout.Data)); len(left) > 0 {
			t.Errorf("%s: %v was left", want, left)
		}
	}
}
