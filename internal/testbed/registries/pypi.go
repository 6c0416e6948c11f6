package registries

import (
	"archive/zip"
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"html"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/internal/testbed"
)

// Wheel is a file of a release for the Python index.
type Wheel struct {
	Name, Version string
	// Main is the module. If it has a function main, that is the package's program.
	Main     string
	Requires []string
	// Python is its Requires-Python, and Tag its platform; "" means py3-none-any.
	Python, Tag string
	Files       map[string]string
	// Source publishes it as a source archive, whose setup.py is Main.
	Source bool
}

type wheel struct{ version, file, python string }

// PublishWheel adds a file to a release, or replaces the one of the same name.
func (r *Registries) PublishWheel(p Wheel) {
	module, tag := strings.ReplaceAll(p.Name, "-", "_"), cmp.Or(p.Tag, "py3-none-any")
	stem := module + "-" + p.Version
	name, info := stem+"-"+tag+".whl", stem+".dist-info/"
	metadata := fmt.Appendf(nil, "Metadata-Version: 2.1\nName: %s\nVersion: %s\nRequires-Python: %s\n", p.Name, p.Version, cmp.Or(p.Python, ">=3.8"))
	for _, requirement := range p.Requires {
		metadata = fmt.Appendf(metadata, "Requires-Dist: %s\n", requirement)
	}
	files := map[string]string{module + ".py": p.Main, info + "METADATA": string(metadata), info + "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: " + tag + "\n"}
	if strings.Contains(p.Main, "def main") {
		files[info+"entry_points.txt"] = "[console_scripts]\n" + p.Name + " = " + module + ":main\n"
	}
	maps.Copy(files, p.Files)
	files[info+"RECORD"] = strings.Join(slices.Sorted(maps.Keys(files)), ",,\n") + ",,\n" + info + "RECORD,,\n"
	if p.Source {
		name, files = stem+".zip", map[string]string{stem + "/setup.py": p.Main}
	}
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		testbed.Must(testbed.Must(w.Create(name)).Write([]byte(files[name])))
	}
	testbed.Check(w.Close())

	r.mu.Lock()
	defer r.mu.Unlock()
	others := slices.DeleteFunc(r.wheels[p.Name], func(w wheel) bool { return w.file == name })
	r.wheels[p.Name], r.files["/files/"+name] = append(others, wheel{p.Version, name, cmp.Or(p.Python, ">=3.8")}), archive.Bytes()
}

// WithdrawWheels deletes a release.
func (r *Registries) WithdrawWheels(name, version string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.wheels[name] = slices.DeleteFunc(r.wheels[name], func(w wheel) bool { return w.version == version })
}

func (r *Registries) serveIndex(w http.ResponseWriter, req *http.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	wheels := r.wheels[req.PathValue("name")]
	if len(wheels) == 0 {
		http.NotFound(w, req)
		return
	}
	w.Header().Set("Content-Type", "text/html")
	for _, file := range wheels {
		fmt.Fprintf(w, "<a href=\"/files/%s#sha256=%x\" data-requires-python=\"%s\">%[1]s</a>\n", file.file, sha256.Sum256(r.files["/files/"+file.file]), html.EscapeString(file.python))
	}
}
