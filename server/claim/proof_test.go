package claim

import (
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
)

// A proof holds if and only if the token is a line of its own in what is no web page.
func FuzzProofFile(f *testing.F) {
	const token = tokenPrefix + "abcdefghijklmnopqrstuvwxyz"
	for _, around := range [][2]string{{"", ""}, {"\ufeff", "\r\n"}, {"other\n\"", "\"\nmore"}, {"see ", ""}, {"", "x"}, {"<html>\n", "\n"}, {"\ufeff \n<p>\n", ""}, {"\ufeff\ufeff<p>\n", ""}, {"\x00", ""},
		{"\ufeff\ufeff<p>\xf0\x00\n", ""}, {"\n\ufeff<p>\n", ""}} {
		f.Add(around[0], around[1])
	}
	const padding = `[ \t"'\x{feff}\x{a0}]*`
	alone, page := regexp.MustCompile(`(^|[\r\n])`+padding+token+padding+`($|[\r\n])`), regexp.MustCompile(`^[\s\v\x{85}\p{Z}\x{feff}]*<`)
	f.Fuzz(func(t *testing.T, before, after string) {
		file := before + token + after
		got := readResponse(&http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(file))}).holds(token)
		// What is not plain UTF-8 may be read as UTF-16, and then need not hold the token.
		plain := utf8.ValidString(file) && !strings.Contains(file, "\x00") && len(file) <= maxFile
		if want := alone.MatchString(file) && !page.MatchString(file); got && !want || plain && got != want {
			t.Errorf("%q proves the claim: %v", file, got)
		}
	})
}
