package registries

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"time"

	"github.com/mcplookout/lookout/internal/testbed"
)

// NPM is a release for the npm registry.
type NPM struct {
	Name, Version string
	// Main is index.js. If it starts with "#!", it is the package's program.
	Main string
	// Manifest holds more of package.json, as in `"dependencies":{"a":"^1"}`.
	Manifest string
	Files    map[string]string
}

type npmRelease struct {
	version  string
	manifest map[string]any
}

// PublishNPM makes a release the latest. One of the same version is replaced.
func (r *Registries) PublishNPM(p NPM) {
	manifest := map[string]any{"name": p.Name, "version": p.Version}
	if len(p.Main) > 2 && p.Main[:2] == "#!" {
		manifest["bin"] = map[string]string{path.Base(p.Name): "index.js"}
	}
	testbed.Check(json.Unmarshal([]byte("{"+p.Manifest+"}"), &manifest))
	files := map[string][]byte{"package/package.json": testbed.Must(json.Marshal(manifest)), "package/index.js": []byte(p.Main)}
	for name, content := range p.Files {
		files["package/"+name] = []byte(content)
	}
	var tarball bytes.Buffer
	// Stored locks have its digest, which must not depend on the compressor.
	zipped := testbed.Must(gzip.NewWriterLevel(&tarball, gzip.NoCompression))
	testbed.Must(zipped.Write(tarOf(files, nil)))
	testbed.Check(zipped.Close())
	digest, address := sha512.Sum512(tarball.Bytes()), npmTarball(p.Name, p.Version)
	manifest["dist"] = map[string]string{"tarball": r.URL + address, "integrity": "sha512-" + base64.StdEncoding.EncodeToString(digest[:])}

	r.WithdrawNPM(p.Name, p.Version)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.npm[p.Name], r.files[address] = append(r.npm[p.Name], npmRelease{p.Version, manifest}), tarball.Bytes()
}

func npmTarball(name, version string) string {
	return fmt.Sprintf("/npm/%s/-/%s-%s.tgz", name, path.Base(name), version)
}

// WithdrawNPM unpublishes a release.
func (r *Registries) WithdrawNPM(name, version string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.npm[name] = slices.DeleteFunc(r.npm[name], func(release npmRelease) bool { return release.version == version })
	delete(r.files, npmTarball(name, version))
}

// SwapNPM serves one release's bytes for another, whose digest stays.
func (r *Registries) SwapNPM(name, version, withVersion string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.files[npmTarball(name, version)] = r.files[npmTarball(name, withVersion)]
}

// AllowCaching gives the npm registry's answers an ETag, and lets them be cached for five minutes.
func (r *Registries) AllowCaching() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.maxAge = "public, max-age=300"
}

func (r *Registries) servePackument(w http.ResponseWriter, req *http.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	releases := r.npm[req.PathValue("name")]
	if len(releases) == 0 {
		http.Error(w, `{"error":"Not found"}`, http.StatusNotFound)
		return
	}
	versions := map[string]any{}
	for _, release := range releases {
		versions[release.version] = release.manifest
	}
	body := testbed.Must(json.Marshal(map[string]any{
		"name": req.PathValue("name"), "versions": versions, "dist-tags": map[string]string{"latest": releases[len(releases)-1].version},
	}))
	if r.maxAge != "" {
		w.Header().Set("Cache-Control", r.maxAge)
		w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha512.Sum512_224(body)))
	}
	http.ServeContent(w, req, "", time.Time{}, bytes.NewReader(body))
}

func tarOf(files map[string][]byte, links map[string]string) []byte {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, name := range slices.Sorted(maps.Keys(links)) {
		testbed.Check(w.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: links[name]}))
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		testbed.Check(w.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(files[name]))}))
		testbed.Must(w.Write(files[name]))
	}
	testbed.Check(w.Close())
	return archive.Bytes()
}
