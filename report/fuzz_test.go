package report_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/internal/testbed/observatory"
	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/store"
)

// Any target gets an answer, which is harmless to show, never has the password or key that came with it,
// and is the same however the target was wrapped when it was copied.
func FuzzTarget(f *testing.F) {
	for _, target := range []string{"acme/tides", "ACME / Tides/", "tides", "tides.example.com", "https://tides.example.com/mcp/", "example.com:443", "[::1]:80",
		"", "pkg@1.0", "http://", "a\u200bb\x1b[2J", "\xff%zz", "x?a=b c#d", "example.com/a@b", "tides.example.com/mcp\x00",
		"a\r\nb", "a\rb", "a\nb", "a\tb", "a\n\r\r\nb", strings.Repeat("a\r\n", 600)} {
		f.Add(target)
	}
	o := observatory.New(f)
	o.Put(store.Listing{Ref: "acme/tides"}, "https://tides.example.com/mcp")
	o.Put(store.Listing{Ref: "acme/notes"}, "https://notes.example.com/mcp", "https://notes.example.com/sse")
	views := report.New(o.Ledger, report.Agents)
	f.Fuzz(func(t *testing.T, target string) {
		resolve := func(target string) report.Subject {
			r, err := views.Resolve(t.Context(), target)
			if err != nil {
				t.Fatalf("%q: %v", target, err)
			}
			if shown := r.Subject.Target + r.Subject.Message; !utf8.ValidString(shown) || strings.ContainsAny(shown, "\x00\x1b\t\r\n\u200b\u202e") {
				t.Fatalf("%q is said back as %q", target, shown)
			}
			return r.Subject
		}
		plain, wrapped := resolve(target), resolve(" \"`"+target+"`\"\n")
		if plain.Status != wrapped.Status || plain.EndpointURL != wrapped.EndpointURL {
			t.Errorf("%q is %+v, but in quotes %+v", target, plain, wrapped)
		}
		if plain.Status == report.Tracked && resolve(plain.EndpointURL).Name() != plain.Name() {
			t.Errorf("%q is %s, whose URL is not", target, plain.Name())
		}
		const secret = "hunter2pw"
		for _, withSecret := range []string{"https://me:" + secret + "@" + target, "https://tides.example.com/mcp?api_key=" + secret + "&" + target} {
			if shown, _ := json.Marshal(resolve(withSecret)); strings.Contains(string(shown), secret) && !strings.Contains(target, secret) {
				t.Errorf("%q is answered with its secret: %s", withSecret, shown)
			}
		}
	})
}

// A cursor is refused as the caller's mistake, or leads to an unbroken part of the whole.
func FuzzCursor(f *testing.F) {
	tools := func(word string) string {
		var list []string
		for i := range 12 {
			list = append(list, fmt.Sprintf(`{"name":"t%d","description":"%s","inputSchema":{"type":"object"}}`, i, word))
		}
		return "[" + strings.Join(list, ",") + "]"
	}
	o := observatory.New(f)
	o.Watch("acme/tides", testbed.TwoTools).SetTools(tools("Old."))
	o.Run("acme/tides")
	views := report.New(o.Ledger, report.People)
	firstPage, err := views.Report(f.Context(), report.ReportQuery{Target: "acme/tides", PageBytes: 1})
	if err != nil {
		f.Fatal(err)
	}
	all, err := views.History(f.Context(), report.HistoryQuery{Target: "acme/tides"})
	if err != nil {
		f.Fatal(err)
	}
	_, list, _ := strings.Cut(*firstPage.NextCursor, "-")
	for _, cursor := range []string{"1-" + list, "11-" + list, "12-" + list, "-1-" + list, "+1-" + list, "1-000000000000", "5", "0", "-5", "9223372036854775807", "1e3", "15-3", "15-99", "15--1", "3-1", "\x00"} {
		f.Add(cursor)
	}
	f.Fuzz(func(t *testing.T, cursor string) {
		refused := func(err error) bool {
			_, theirs := errors.AsType[report.ArgumentError](err)
			if err != nil && !theirs {
				t.Fatalf("%q is taken for our fault: %v", cursor, err)
			}
			return theirs || cursor == ""
		}
		if page, err := views.Report(t.Context(), report.ReportQuery{Target: "acme/tides", Cursor: cursor}); !refused(err) {
			if start := page.Tools[0].Position; cursor != fmt.Sprintf("%d-%s", start, list) || len(page.Tools) != 12-start {
				t.Errorf("%q gave %d tools from %d", cursor, len(page.Tools), start)
			}
		}
		if page, err := views.History(t.Context(), report.HistoryQuery{Target: "acme/tides", Cursor: cursor}); !refused(err) {
			// A made-up cursor can cut a large change short, and what is left of it has an order of its own.
			left := slices.Clone(all.Events)
			for _, e := range page.Events {
				i := slices.IndexFunc(left, func(other report.Event) bool { return other.ID == e.ID })
				if i < 0 {
					t.Fatalf("%q gave event %d twice, or from another history", cursor, e.ID)
				}
				left = slices.Delete(left, i, i+1)
			}
		}
	})
}
