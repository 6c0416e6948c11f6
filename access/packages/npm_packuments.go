package packages

import (
	"bytes"
	"context"
	"crypto/sha512"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mcplookout/lookout/internal/netguard"
)

const (
	// requestsAtOnce is for one tree.
	requestsAtOnce = 16
	// packumentTimeout and maxPackument bound one request, past which npm is asked.
	packumentTimeout = 20 * time.Second
	maxPackument     = 256 << 20
)

// packument identifies what a registry said of a package's versions.
type packument struct{ Name, Accept, ETag, Digest string }

func (s *npmSettings) packumentURL(name string) string {
	return s.registry(name) + "/" + strings.Replace(name, "/", "%2f", 1)
}

// packumentsOf reads from the cache of the npm that made a lock what that rests on. It gives nil
// unless every request is accounted for, since the cache keeps no failure and no temporary redirect.
func (s *npmSettings) packumentsOf(lock npmLock, cache string) (all []packument) {
	read := map[string]bool{}
	err := filepath.WalkDir(filepath.Join(cache, "_cacache", "index-v5"), func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		lines, err := os.ReadFile(name)
		for line := range bytes.Lines(bytes.TrimSpace(lines)) {
			var kept struct {
				Integrity string
				Metadata  struct {
					URL                    string
					ReqHeaders, ResHeaders map[string]string
				}
			}
			if err := json.Unmarshal(line[bytes.IndexByte(line, '\t')+1:], &kept); err != nil {
				return err
			}
			p := packument{Accept: kept.Metadata.ReqHeaders["accept"], ETag: kept.Metadata.ResHeaders["etag"], Digest: kept.Integrity}
			if !strings.Contains(p.Accept, "json") { // a tarball, whose digest is in a packument
				continue
			}
			if p.Name, _ = url.PathUnescape(path.Base(kept.Metadata.URL)); s.packumentURL(p.Name) != kept.Metadata.URL || p.Digest == "" {
				return errors.ErrUnsupported
			}
			all, read[p.Name] = append(all, p), true
		}
		return err
	})
	if err != nil || !lock.restsOn(read) {
		return nil
	}
	return slices.Compact(all)
}

// restsOn reports whether the packuments of these names decide the whole lock.
func (l npmLock) restsOn(read map[string]bool) bool {
	for location, entry := range l.Packages {
		if location == "" || entry.InBundle || l.shrinkwrapped(location) {
			continue
		}
		if name := folderName(strings.TrimPrefix(location, modules)); !read[entry.Name] && (entry.Name != "" || !read[name]) {
			return false
		}
		// npm leaves out an optional dependency that it could not get, or what one needs, and may get it the next time.
		optional := slices.Collect(maps.Keys(entry.OptionalDependencies))
		if entry.Optional {
			optional = slices.AppendSeq(slices.AppendSeq(optional, maps.Keys(entry.Dependencies)), maps.Keys(entry.PeerDependencies))
		}
		if slices.ContainsFunc(optional, func(name string) bool { return l.find(location, name) == nil }) {
			return false
		}
	}
	return true
}

// shrinkwrapped reports whether a package that holds the location has fixed what is there.
func (l npmLock) shrinkwrapped(location string) bool {
	for location != "." {
		if location = path.Dir(location); l.Packages[location] != nil && l.Packages[location].HasShrinkwrap {
			return true
		}
	}
	return false
}

// unchanged reports whether the registry gives each of the packuments again. Any trouble counts as a
// change, so that npm is asked and has the last word.
func (b *batch) unchanged(ctx context.Context, settings *npmSettings, all []packument) bool {
	if len(all) == 0 || !settings.repeatable() {
		return false
	}
	transport := b.transportFor(settings)
	group, changed := errgroup.WithContext(ctx)
	group.SetLimit(requestsAtOnce)
	for _, p := range all {
		if changed.Err() != nil {
			break
		}
		// Another tree may wait for this answer, so a change elsewhere in this one does not cancel it.
		same, _ := b.packuments.LoadOrStore(p, sync.OnceValue(func() bool { return settings.givesAgain(ctx, transport, p) }))
		group.Go(func() error {
			if !same.(func() bool)() {
				return errors.New("it changed")
			}
			return nil
		})
	}
	return group.Wait() == nil && ctx.Err() == nil
}

func (b *batch) transportFor(settings *npmSettings) http.RoundTripper {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.transport == nil {
		transport := anywhere().ProbeTransport()
		transport.MaxIdleConnsPerHost = requestsAtOnce
		if authorities, err := os.ReadFile(settings.values["cafile"]); err == nil {
			transport.TLSClientConfig.RootCAs = x509.NewCertPool()
			transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(authorities)
		}
		b.transport = transport
	}
	return b.transport
}

// givesAgain compares the bytes where the registry has no ETag, or ignores it. It follows no redirect.
func (s *npmSettings) givesAgain(ctx context.Context, transport http.RoundTripper, p packument) bool {
	ctx, cancel := context.WithTimeout(ctx, packumentTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.packumentURL(p.Name), nil)
	if err != nil || request.URL.User != nil || !pattern().npmName.MatchString(p.Name) {
		return false
	}
	request.Header.Set("User-Agent", netguard.UserAgent(""))
	for name, value := range map[string]string{"Accept": p.Accept, "If-None-Match": p.ETag, "Authorization": s.authorization(request.URL.Host, request.URL.EscapedPath())} {
		if value != "" {
			request.Header.Set(name, value)
		}
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return response.StatusCode == http.StatusNotModified && p.ETag != ""
	}
	hash := sha512.New()
	_, err = io.Copy(hash, io.LimitReader(response.Body, maxPackument))
	return err == nil && p.Digest == "sha512-"+base64.StdEncoding.EncodeToString(hash.Sum(nil))
}
