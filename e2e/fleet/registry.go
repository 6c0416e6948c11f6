//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"unicode"
)

const registryPage = 100

// serveRegistry lists the fleet. Listing n is named org.fleetNNNNNNN/ and its tool list's name.
func (f *fleet) serveRegistry(w http.ResponseWriter, r *http.Request) {
	first, _ := strconv.Atoi(r.URL.Query().Get("cursor"))
	total := min(f.endpoints+f.packageOnly, f.listed)
	if r.URL.Query().Has("updated_since") {
		total = 0
	}
	var records []string
	for n := first; n < min(first+registryPage, total); n++ {
		list := f.lists[n%len(f.lists)]
		name := strings.Join(strings.FieldsFunc(list.name, func(r rune) bool { return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) }), "-")
		offer := fmt.Sprintf(`"remotes":[{"type":"streamable-http","url":%q}]`, f.url(n))
		if n >= f.endpoints {
			offer = fmt.Sprintf(`"packages":[{"registryType":"npm","identifier":"fleet-%d","version":"1.0.0"}]`, n)
		}
		description, _ := json.Marshal(list.description)
		records = append(records, fmt.Sprintf(`{"server":{"name":"org.fleet%07d/%s","description":%s,"version":"1.0.0",%s},`+
			`"_meta":{"io.modelcontextprotocol.registry/official":{"status":"active","isLatest":true,`+
			`"publishedAt":"2026-03-01T10:00:00Z","updatedAt":"2026-03-01T10:00:00Z"}}}`, n, name, description, offer))
	}
	next := ""
	if first+registryPage < total {
		next = fmt.Sprintf(`,"nextCursor":"%d"`, first+registryPage)
	}
	reply(w, http.StatusOK, fmt.Appendf(nil, `{"servers":[%s],"metadata":{"count":%d%s}}`, strings.Join(records, ","), len(records), next))
}
