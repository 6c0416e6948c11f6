package server_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/attest/replay"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/internal/testbed/observatory"
	"github.com/mcplookout/lookout/score"
	"github.com/mcplookout/lookout/server"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/store/fsck"
	"github.com/mcplookout/lookout/tools"
	"github.com/mcplookout/lookout/watch/track"
)

const visitor = "192.0.2.1:1"

func correct(t *testing.T, o *observatory.Observatory, ref string) {
	listing := must(o.Store.Listings.ByRef(t.Context(), ref))
	must(score.New(o.Store, o.Now).Correct(t.Context(), o.Ledger, listing, score.Appeal{Statement: "The zebrafish outage was planned.", Evidence: "A ticket.", By: "Ada"}))
}

func onBothDatabases(t *testing.T, test func(*testing.T, instance)) {
	run := func(t *testing.T, database string) {
		o := observatory.NewOn(t, database)
		o.Allow = loopback
		test(t, instance{o, server.New(server.Options{Store: o.Store, Keys: o.Ledger.Ring, Now: o.Now, RateLimit: new(0),
			MCP: tools.New(tools.Options{Store: o.Store, Keys: o.Ledger.Ring, Now: o.Now})})})
	}
	t.Run("sqlite", func(t *testing.T) { run(t, "") })
	t.Run("postgres", func(t *testing.T) {
		testbed.Slow(t)
		run(t, testbed.Postgres(t))
	})
}

func TestANameThatTurnsPublicShowsNothingOfThePrivateEndpointThatItHad(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, s instance) {
		ctx, hidden, open := t.Context(), testbed.NewServer(t), testbed.NewServer(t)
		hidden.SetTools(hiddenTools)
		refs, scores := []string{"corp/moved", "corp/taken"}, score.New(s.Store, s.Now)
		declare := func(servers ...track.Declared) { must(track.Declare(ctx, s.Store, servers, s.Now())) }
		declare(track.Declared{Request: track.Request{Name: refs[0], URL: hidden.URL}}, track.Declared{Request: track.Request{Name: refs[1], URL: hidden.URL}})
		for range 16 {
			s.Pass(24 * time.Hour)
			s.Run(refs[0])
		}
		must(scores.Refresh(ctx))
		graded := store.DayOf(s.Now())
		correct(t, s.Observatory, refs[0])
		correct(t, s.Observatory, refs[1])
		testbed.Check(s.Ledger.Advance(ctx))

		s.Pass(48 * time.Hour)
		declare(track.Declared{Request: track.Request{Name: refs[0], URL: open.URL, Public: new(true)}})
		s.Put(store.Listing{Ref: refs[1], Source: store.SourceRegistry}, open.URL)
		testbed.Check(s.Ledger.Advance(ctx))

		views := tools.New(tools.Options{Store: s.Store, Keys: s.Ledger.Ring, Now: s.Now}).Views
		for _, ref := range refs {
			for public, reading := range map[bool]context.Context{false: ctx, true: store.AsPublic(ctx)} {
				past := must(scores.LookupAt(reading, views, score.Query{Target: ref, Model: "grade"}, graded))
				if (past.Grade.Replayed.Recorded == nil) != public {
					t.Errorf("%s, as the public: %t, has the score %+v", ref, public, past.Grade.Replayed.Recorded)
				}
			}
		}
		for _, q := range everyQuestion(s, refs...) {
			answer := q.put(s).Body.String()
			for _, trace := range []string{"zebrafish", "payroll", hidden.Origin, graded.String()} {
				if at := strings.Index(answer, trace); at >= 0 {
					t.Errorf("%q shows %.160s", q, answer[max(at-80, 0):])
				}
			}
		}
		if ranked := ask(s, "/scores", "", "Peer", visitor).Body.String(); strings.Contains(ranked, "corp/") {
			t.Error("a private score is ranked")
		}
		if size := must(s.Store.Log.Head(ctx)).Size; size != 0 {
			t.Errorf("the public log has %d leaves", size)
		}
	})
}

func TestThePrivateLogProvesWhatIsPrivateUntilThatIsPublished(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, s instance) {
		ctx, mock := t.Context(), testbed.NewServer(t)
		show := func(public bool) {
			must(track.Track(ctx, s.Store, track.Request{URL: mock.URL, Name: "corp/vault", Public: &public}, s.Now()))
		}
		expect := func(public, private int64) {
			t.Helper()
			testbed.Check(s.Ledger.Advance(ctx))
			document := must(s.Ledger.Ring.Document())
			for path, want := range map[string]int64{"/log/checkpoint": public, "/log/private/checkpoint": private} {
				if head := must(attest.OpenCheckpoint(ask(s, path, "").Body.Bytes(), document)); head.Size != want {
					t.Errorf("%s has size %d, want %d", path, head.Size, want)
				}
			}
			if report := must(fsck.Run(ctx, s.Store, s.Ledger.Ring, func(_, _ int64) {})); !report.Sound || report.Checked.Leaves != public+private {
				t.Errorf("fsck: %+v", report)
			}
		}
		origin := func(headers ...string) string {
			var bundle replay.Bundle
			testbed.Check(json.Unmarshal(ask(s, "/api/v1/bundle?target=corp/vault", "", headers...).Body.Bytes(), &bundle))
			document := must(s.Ledger.Ring.Document())
			return must(bundle.Proof.Verify(must(attest.Verify(bundle.Envelope, document)), document)).Origin
		}
		show(false)
		s.Run("corp/vault")
		s.Approve("corp/vault")
		correct(t, s.Observatory, "corp/vault")
		s.Run("corp/vault")
		private := origin()
		expect(0, 4)
		if page := ask(s, "/corrections", "").Body.String(); !strings.Contains(page, `"/log/private/inclusion?index=2"`) {
			t.Errorf("the correction has no proof:\n%s", page)
		}

		show(true) // and thought better of, before the sequencer came
		show(false)
		expect(0, 4)
		show(true)
		if public := origin("Peer", visitor); private != public+"/private" {
			t.Errorf("the origins are %s and %s", public, private)
		}
		expect(4, 4)
		show(false)
		s.Run("corp/vault")
		expect(4, 5)
		show(true)
		expect(5, 5)
	})
}

func TestIDsCountNoRows(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, s instance) {
		mock := s.Watch("acme/tides", testbed.TwoTools)
		mock.SetTools(hiddenTools)
		began := time.Now().UnixMicro()
		s.Run("acme/tides")
		correct(t, s.Observatory, "acme/tides")
		ids := []int64{must(s.Store.Corrections.Page(t.Context(), 0, 1))[0].ID}
		for _, event := range must(s.Store.Events.Page(t.Context(), store.EventPage{Limit: 10})) {
			ids = append(ids, event.ID)
		}
		for _, id := range ids {
			if len(ids) < 4 || id < began || id > time.Now().UnixMicro()+int64(len(ids)) {
				t.Fatalf("the ids %v are not the times since %d", ids, began)
			}
		}
	})
}

func TestASessionEnds(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, s instance) {
		token := s.token(t)
		signIn := func() string {
			cookie := question{"POST", "/sign-in", url.Values{"token": {token}}.Encode()}.put(s).Result().Cookies()[0]
			return cookie.Name + "=" + cookie.Value
		}
		sees := func(headers ...string) bool {
			return question{"GET", "/log/private/checkpoint"}.put(s, headers...).Code == http.StatusOK
		}
		left, stays := signIn(), signIn()
		question{"POST", "/sign-out"}.put(s, "Cookie", left)
		if sees("Cookie", left) || !sees("Cookie", stays) {
			t.Error("signing out does not end that session alone")
		}
		if _, secret, _ := strings.Cut(stays, "="); sees("Lookout-Token", secret) || sees("Cookie", "lookout_session="+token) || !sees("Lookout-Token", token) {
			t.Error("a session and a token are taken for each other")
		}
		if s.Pass(31 * 24 * time.Hour); sees("Cookie", stays) {
			t.Error("a session outlasts its cookie")
		}
	})
}

func TestALocalProxyIsNotTheOperator(t *testing.T) {
	s := newInstance(t, server.Options{})
	front := httptest.NewServer(s)
	defer front.Close()
	address := front.Listener.Addr().String()
	_, port, _ := net.SplitHostPort(address)
	for head, direct := range map[string]bool{
		"HTTP/1.1\r\nHost: " + address:        true,
		"HTTP/1.1\r\nHost: LocalHost:" + port: true,
		"HTTP/1.1\r\nHost: [::1]:" + port:     true,

		"HTTP/1.0\r\nHost: " + address:                                  false,
		"HTTP/1.1\r\nHost: localhost":                                   false,
		"HTTP/1.1\r\nHost: 127.0.0.1:1":                                 false,
		"HTTP/1.1\r\nHost: 192.0.2.7:" + port:                           false,
		"HTTP/1.1\r\nHost: " + address + "\r\nX-Forwarded-Proto: https": false,
		"HTTP/1.1\r\nHost: " + address + "\r\nCF-Connecting-IP: ::1":    false,
	} {
		conn := must(net.Dial("tcp", address))
		must(fmt.Fprintf(conn, "GET /log/private/checkpoint %s\r\n\r\n", head))
		response, err := http.ReadResponse(bufio.NewReader(conn), nil)
		if err != nil {
			t.Fatal(err)
		}
		body := must(io.ReadAll(response.Body))
		if (response.StatusCode == http.StatusOK) != direct {
			t.Errorf("%q: %s %s", head, response.Status, body)
		}
		response.Body.Close()
		conn.Close()
	}
}
