package guard

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/toolset"
)

const (
	maxEntries, maxPages, maxResources = 5000, 1000, 100_000
	maxOpenListings                    = 16
	listTimeout                        = time.Minute
)

// kind is one of the three lists.
type kind struct {
	part               toolset.Part
	method, capability string
}

var kinds = []kind{{toolset.Tools, "tools/list", "tools"}, {toolset.Prompts, "prompts/list", "prompts"}, {toolset.Templates, "resources/templates/list", "resources"}}

// list is what is known of one of the server's lists.
type list struct {
	kind
	// latest is the last listing that was read to its end. It holds while its epoch is the list's.
	latest *listing
	epoch  int
	// open has the listings that have further pages, by cursor.
	open map[string]*listing
	// listing is held while the guard reads the list for itself.
	listing chan struct{}
}

// listing is a list from its first page on. It does not change once it has been stored.
type listing struct {
	handshake toolset.Handshake
	epoch     int
	entries   []entry
	// refused has every key, and is true if any entry with that key was withheld.
	refused map[string]bool
	// err is why the guard could not read the list.
	err error
}

type entry struct {
	// key is what a call goes by: the name, or a resource template's URI template.
	key              string
	compared, schema json.RawMessage
	withheld         bool
}

// page returns a page of a list with only the entries that pass, and none of their text that is not compared.
func (s *session) page(l *list, r *request, result object) (json.RawMessage, error) {
	var sent []json.RawMessage
	if err := json.Unmarshal(result[l.part.Key()], &sent); err != nil {
		return nil, errors.New("the server's reply holds no list")
	}
	read := &listing{handshake: r.handshake, epoch: r.epoch, refused: map[string]bool{}}
	before, whole := l.open[string(r.cursor)], !present(r.cursor)
	if !whole && before != nil {
		read.epoch, read.entries, read.refused, whole = before.epoch, slices.Clone(before.entries), maps.Clone(before.refused), true
	}
	first := len(read.entries)
	if first+len(sent) > maxEntries {
		return nil, fmt.Errorf("the server lists more than the limit of %d entries", maxEntries)
	}
	shown := make([]json.RawMessage, len(sent))
	for i, raw := range sent {
		var e entry
		e, shown[i] = s.judge(r.handshake, l.part, raw)
		read.entries, read.refused[e.key] = append(read.entries, e), read.refused[e.key] || e.withheld
	}
	// A call cannot tell entries of one key apart, so all are withheld with any.
	passed, withholds := []json.RawMessage{}, false
	for i, e := range read.entries[first:] {
		if withholds = withholds || e.withheld; !read.refused[e.key] {
			passed = append(passed, shown[i])
		}
	}

	next := result["nextCursor"]
	ended := stringOf(next) == ""
	if whole && present(next) {
		if len(l.open) >= maxOpenListings {
			clear(l.open)
		}
		l.open[string(encode(stringOf(next)))], l.open[string(next)] = read, read
	}
	if whole && ended {
		l.latest = read
	} else if withholds {
		l.latest = nil
	}
	if withholds || whole && ended {
		var compared []json.RawMessage
		for _, e := range read.entries {
			if e.withheld {
				compared = append(compared, e.compared)
			}
		}
		s.keep(r.handshake, l.part, compared)
	}
	result = result.only("nextCursor", "resultType", "ttlMs", "cacheScope")
	result[l.part.Key()] = encode(passed)
	return encode(result), nil
}

func (s *session) judge(h toolset.Handshake, part toolset.Part, raw []byte) (e entry, shown json.RawMessage) {
	sent := objectOf(raw)
	fields := sent.only(part.Fields()...)
	maps.DeleteFunc(fields, func(_ string, value json.RawMessage) bool { return !present(value) })
	// What is judged is the very text that is shown. Clients differ on a key that repeats within a field.
	shown = encode(fields)
	compared, passes := s.approval.Judge(h, part, stringOf(fields["name"]), shown)
	if e.key = stringOf(fields["name"]); part == toolset.Templates {
		e.key = stringOf(fields["uriTemplate"])
	}
	if value, err := canon.Parse(shown); err != nil {
		passes = false
	} else if _, repeats := value.RepeatedKey(); repeats {
		passes = false
	}
	if !passes {
		e.compared, e.withheld = compared, true
	} else if schema := fields["inputSchema"]; bytes.Contains(schema, []byte(headerKey)) {
		e.schema = schema
	}
	if part == toolset.Tools {
		maps.Copy(fields, howToCall(sent))
		shown = encode(fields)
	}
	return e, shown
}

// keep leaves what was withheld for `lookout audit`. An entry is nil if no lock could hold it.
func (s *session) keep(h toolset.Handshake, part toolset.Part, compared []json.RawMessage) {
	if len(compared) > 0 {
		fmt.Fprintf(s.Log, "lookout: withheld what differs from the lock (%s: %d); %s\n", strings.ReplaceAll(string(part), "_", " "), len(compared), s.review)
	}
	if slices.ContainsFunc(compared, isMalformed) {
		fmt.Fprintln(s.Log, "lookout: some of it is malformed, as with a repeated key, and can be neither reviewed nor accepted")
	}
	compared = slices.DeleteFunc(compared, isMalformed)
	if err := s.withheld.Keep(h, part, compared); err != nil {
		fmt.Fprintln(s.Log, "lookout: what was withheld could not be kept for review:", err)
	}
}

func isMalformed(compared json.RawMessage) bool { return compared == nil }

// subjectOf returns the list that a request draws on, if any, and the name or URI that it gives.
func subjectOf(method string, params object) (toolset.Part, string) {
	switch method {
	case "tools/call":
		return toolset.Tools, stringOf(params["name"])
	case "prompts/get":
		return toolset.Prompts, stringOf(params["name"])
	case "resources/read", "resources/subscribe":
		return toolset.Templates, stringOf(params["uri"])
	case "completion/complete":
		if ref := objectOf(params["ref"]); stringOf(ref["type"]) == "ref/prompt" {
			return toolset.Prompts, stringOf(ref["name"])
		}
		return toolset.Templates, stringOf(objectOf(params["ref"])["uri"])
	}
	return "", ""
}

// unambiguous writes a call's params so that any server reads the subject as subjectOf did.
func unambiguous(params object) json.RawMessage {
	if ref := objectOf(params["ref"]); ref != nil {
		ref.dropLookalikes("type", "name", "uri")
		params["ref"] = encode(ref)
	}
	params.dropLookalikes("name", "uri", "ref")
	return encode(params)
}

// current is nil unless the list has been read whole since it, or the lock, last changed.
func (s *session) current(part toolset.Part, h toolset.Handshake) *listing {
	s.mu.Lock()
	defer s.mu.Unlock()
	if l := s.lists[part]; l.latest != nil && l.latest.epoch == l.epoch && l.latest.handshake == h {
		return l.latest
	}
	return nil
}

// relist reads a list for the guard itself, in the revision of the request whose _meta it is given.
func (s *session) relist(ctx context.Context, part toolset.Part, h toolset.Handshake, meta object) *listing {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	l, unread := s.lists[part], &listing{err: errors.New("the server's list could not be read, so the call was not sent")}
	select {
	case l.listing <- struct{}{}:
		defer func() { <-l.listing }()
	case <-ctx.Done():
		return unread
	}
	if listed := s.current(part, h); listed != nil {
		return listed
	}
	params := object{}
	if h == toolset.Modern {
		params["_meta"] = encode(meta.only(metaPrefix+"protocolVersion", metaPrefix+"clientCapabilities", metaPrefix+"clientInfo"))
	}
	ended := false
	for range maxPages {
		result := objectOf(objectOf(s.ask(ctx, l.method, params))["result"])
		if result == nil {
			break
		}
		// Under 2026-07-28 an empty cursor may lead on, though to some servers it is the end.
		cursor := result["nextCursor"]
		leadsOn := stringOf(cursor) != "" || h == toolset.Modern && present(cursor) && !ended
		if params["cursor"], ended = cursor, ended || stringOf(cursor) == ""; !leadsOn {
			break
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case ended && l.latest != nil && l.latest.handshake == h:
		// It may have changed again meanwhile; the next call then reads it again.
		return l.latest
	case part == toolset.Templates && s.approval != nil && !s.approval.Has(part):
		// Many servers that have resources know nothing of templates, and are not asked before each read.
		l.latest = &listing{handshake: h, epoch: l.epoch}
		return l.latest
	}
	return unread
}

// admit passes a request on, unless what it names is withheld or was never listed.
func (s *session) admit(m message, part toolset.Part, listed *listing) {
	s.mu.Lock()
	revoked, isResource := s.revoked, s.resources[m.name]
	s.mu.Unlock()
	refused, known := listed.refused[m.name]
	if part == toolset.Templates {
		// Resources themselves are not pinned, and a result may link to one that is in no list.
		refused, known = !isResource && listed.withholdsURI(m.name), isResource || listed.err == nil
	}
	switch {
	case revoked != nil:
		s.fail(m.open, codeInternal, revoked.Error())
	case refused:
		s.fail(m.open, codeInvalidParams, "the definition of this "+part.Noun()+" changed since it was approved, or is new, so the call was not sent; "+s.review)
	case !known && listed.err != nil:
		s.fail(m.open, codeInternal, listed.err.Error())
	case !known:
		s.fail(m.open, codeInvalidParams, "the server lists no "+part.Noun()+" of this name, so the call was not sent; if its definition changed, "+s.review)
	case s.awaits(m.open):
		if at := slices.IndexFunc(listed.entries, func(e entry) bool { return e.key == m.name }); at >= 0 {
			m.schema = listed.entries[at].schema
		}
		s.toServer(m)
	}
}

// withholdsURI reports whether the URI fits a template that is withheld, and none that is not.
func (l *listing) withholdsURI(uri string) bool {
	fits := func(withheld bool) bool {
		return slices.ContainsFunc(l.entries, func(e entry) bool { return l.refused[e.key] == withheld && fitsTemplate(e.key, uri) })
	}
	return fits(true) && !fits(false)
}

// fitsTemplate lets only the expressions of RFC 6570 that can write a slash match one.
func fitsTemplate(template, uri string) bool {
	var pattern strings.Builder
	for rest := template; rest != ""; {
		literal, expression, found := strings.Cut(rest, "{")
		expression, rest, _ = strings.Cut(expression, "}")
		if pattern.WriteString(regexp.QuoteMeta(literal)); found && strings.ContainsAny(expression, "+#/*") {
			pattern.WriteString(".*")
		} else if found {
			pattern.WriteString("[^/]*")
		}
	}
	fits, _ := regexp.MatchString("(?s)^"+pattern.String()+"$", uri)
	return fits || template == uri
}
