package site

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"sync"
)

//go:embed assets
var assetFiles embed.FS

// style joins the style sheets in the order of their names, so that a page costs one more request.
var style = sync.OnceValue(func() (joined []byte) {
	names, _ := fs.Glob(assetFiles, "assets/*.css") // the pattern is sound and the files are embedded
	for _, name := range names {
		sheet, _ := assetFiles.ReadFile(name)
		joined = append(joined, sheet...)
	}
	return joined
})

// stylePath changes with the content, so that browsers may keep it for good.
var stylePath = sync.OnceValue(func() string { return fmt.Sprintf("/assets/site.css?v=%.8x", sha256.Sum256(style())) })

func styleSheet(w http.ResponseWriter, r *http.Request) {
	if r.URL.RequestURI() == stylePath() {
		w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	send(w, "text/css; charset=utf-8", style())
}

func icon(w http.ResponseWriter, _ *http.Request) {
	svg, _ := assetFiles.ReadFile("assets/icon.svg") // it is embedded
	w.Header().Set("Cache-Control", "public, max-age=86400")
	send(w, "image/svg+xml", svg)
}
