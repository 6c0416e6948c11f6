package registries

import (
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/mcplookout/lookout/internal/testbed"
)

func imageRegistry() http.Handler { return registry.New(registry.Logger(log.New(io.Discard, "", 0))) }

// Image returns the full name of an image such as "tides:1".
func (r *Registries) Image(image string) string {
	return strings.TrimPrefix(r.URL, "http://") + "/" + image
}

// PublishImage pushes an index of two platforms. Each image holds this machine's sh, a script as
// its entrypoint, and the symbolic links. It works on Linux only.
func (r *Registries) PublishImage(image, script string, links map[string]string) {
	system := map[string][]byte{}
	for word := range strings.FieldsSeq("/bin/sh " + string(testbed.Must(exec.Command("ldd", "/bin/sh").Output()))) {
		if word[0] == '/' {
			system[word[1:]] = testbed.Must(os.ReadFile(word))
		}
	}
	var index v1.ImageIndex = empty.Index
	for _, architecture := range []string{"s390x", runtime.GOARCH} {
		built := testbed.Must(mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: architecture, Config: v1.Config{
			Entrypoint: []string{"server"}, Cmd: []string{"default"}, Env: []string{"PATH=/app"}, WorkingDir: "/app",
		}}))
		built = testbed.Must(mutate.AppendLayers(built,
			static.NewLayer(tarOf(system, nil), types.DockerUncompressedLayer),
			static.NewLayer(tarOf(map[string][]byte{"app/server": []byte(script)}, links), types.DockerUncompressedLayer)))
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: built, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: architecture}}})
	}
	testbed.Check(remote.WriteIndex(testbed.Must(name.ParseReference(r.Image(image))), index))
}

// WithdrawImage deletes a tag.
func (r *Registries) WithdrawImage(image string) {
	testbed.Check(remote.Delete(testbed.Must(name.ParseReference(r.Image(image)))))
}
