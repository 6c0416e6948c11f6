package site

import (
	"embed"
	"io/fs"
	"net/http"
	"sync"

	"github.com/mcplookout/lookout/internal/server/fresh"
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
var stylePath = sync.OnceValue(func() string { return "/assets/site.css?v=" + fresh.Tag(style()) })

func (s *Site) asset(w http.ResponseWriter, r *http.Request) {
	switch r.PathValue("file") {
	case "site.css":
		if r.URL.RequestURI() == stylePath() {
			w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
		}
		fresh.Serve(w, r, "text/css; charset=utf-8", style())
	case "icon.svg":
		icon, _ := assetFiles.ReadFile("assets/icon.svg") // it is embedded
		w.Header().Set("Cache-Control", "public, max-age=86400")
		fresh.Serve(w, r, "image/svg+xml", icon)
	default:
		s.NotFound(w, r)
	}
}
