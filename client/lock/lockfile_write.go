package lock

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/mcplookout/lookout/internal/canon/invisible"
	"github.com/mcplookout/lookout/internal/file"
)

// encode gives the same bytes for the same content, in whatever order it was found.
func (l *lockFile) encode() ([]byte, error) {
	l.FormatVersion = lockFormat
	l.salt()
	slices.SortFunc(l.Ignored, func(a, b Ignore) int { return cmp.Compare(a.Glob, b.Glob) })
	l.Servers = append([]lockedServer{}, l.Servers...)
	for i := range l.Servers {
		l.Servers[i].Configs = slices.Compact(slices.Sorted(slices.Values(l.Servers[i].Configs)))
	}
	slices.SortStableFunc(l.Servers, func(a, b lockedServer) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), slices.Compare(a.Configs, b.Configs), cmp.Compare(a.target(), b.target()))
	})
	slices.SortFunc(l.Payments, func(a, b lockedResource) int {
		return cmp.Or(cmp.Compare(a.URL, b.URL), cmp.Compare(a.Method, b.Method))
	})
	slices.SortStableFunc(l.Exceptions, func(a, b Exception) int {
		return cmp.Or(cmp.Compare(a.Server, b.Server), cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Tool, b.Tool))
	})
	return encodeJSON(l)
}

// salt gives a lock that has none its salt.
func (l *lockFile) salt() {
	if l.Salt == nil {
		l.Salt = make([]byte, saltSize)
		_, _ = rand.Read(l.Salt) // it never fails
	}
}

// encodeJSON writes invisible characters as escapes, so that a reviewer sees them.
func encodeJSON(value any) ([]byte, error) {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	text, done := strings.ToValidUTF8(b.String(), "\uFFFD"), 0
	var data []byte
	for at, r := range invisible.Unexplained(text) {
		data = append(data, text[done:at]...)
		for _, unit := range utf16.AppendRune(nil, r) {
			data = fmt.Appendf(data, `\u%04x`, unit)
		}
		done = at + len(string(r))
	}
	return append(data, text[done:]...), nil
}

// write leaves the file alone if it already says the same, even with other line ends.
func (l *lockFile) write(path string, dryRun bool) (differs bool, err error) {
	data, err := l.encode()
	if err == nil {
		// What could not be read back must not replace a lock that can.
		_, err = parseLock(data)
	}
	switch {
	case err != nil:
		return false, fmt.Errorf("%s was not written: %w", path, err)
	case bytes.Equal(data, bytes.ReplaceAll(l.text, []byte("\r\n"), []byte("\n"))):
		return false, nil
	case dryRun:
		return true, nil
	}
	return true, file.Write(path, data, 0o644)
}
