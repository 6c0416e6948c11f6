package site

import (
	"encoding/xml"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/report"
)

// atomFeed is RFC 4287's. Its text constructs have no type, and so are plain text.
type atomFeed struct {
	XMLName xml.Name    `xml:"http://www.w3.org/2005/Atom feed"`
	ID      string      `xml:"id"`
	Title   string      `xml:"title"`
	Updated time.Time   `xml:"updated"`
	Author  string      `xml:"author>name"`
	Links   []atomLink  `xml:"link"`
	Entries []atomEntry `xml:"entry"`
}

type atomLink struct {
	Rel  string `xml:"rel,attr"`
	Href string `xml:"href,attr"`
}

type atomEntry struct {
	ID      string    `xml:"id"`
	Title   string    `xml:"title"`
	Updated time.Time `xml:"updated"`
	Link    atomLink  `xml:"link"`
	Content string    `xml:"content"`
}

func (s *Site) feed(w http.ResponseWriter, r *http.Request) {
	feed, err := s.buildFeed(r)
	var body []byte
	if err == nil {
		body, err = xml.MarshalIndent(feed, "", " ")
	}
	if err != nil {
		s.Fail(w, r, err)
		return
	}
	w.Header().Set("Content-Security-Policy", "default-src 'none'")
	send(w, "application/atom+xml; charset=utf-8", append([]byte(xml.Header), body...))
}

// buildFeed has one entry for each group of events. Feeds are piped into chats and agents, so flagged text is withheld from them.
func (s *Site) buildFeed(r *http.Request) (*atomFeed, error) {
	origin, query := s.origin(r), report.ChangesQuery{Groups: 50, Events: 20}
	// An empty feed has a fixed date, so that its ETag holds.
	feed := &atomFeed{ID: origin + "/feed.atom", Title: "Lookout: changes", Author: "Lookout", Updated: time.Unix(0, 0).UTC()}
	home := origin + "/"
	if r.URL.Query().Has("target") {
		found, err := s.forAgents.Resolve(r.Context(), r.URL.Query().Get("target"))
		if err != nil {
			return nil, err
		}
		if found.Subject.Status != report.Tracked {
			return nil, problem{http.StatusNotFound, "There is no such feed", "Lookout has no record of that server, or more than one. Search for it, and take the feed from its report."}
		}
		query.Of, home = &found, origin+"/servers/"+report.TargetPath(targetOf(found))
		feed.ID += "?target=" + url.QueryEscape(targetOf(found))
		feed.Title, feed.Updated = feed.Title+" of "+found.Subject.Name(), found.Listing.FirstSeenAt.UTC()
	}
	feed.Links = []atomLink{{"self", feed.ID}, {"alternate", home}}
	groups, err := s.forAgents.Changes(r.Context(), query)
	for _, o := range groups {
		feed.Entries = append(feed.Entries, entryOf(origin, o))
		if o.At().After(feed.Updated) {
			feed.Updated = o.At().UTC()
		}
	}
	return feed, err
}

func entryOf(origin string, o report.EventGroup) atomEntry {
	head := o.Events[0]
	title := o.Ref + ": " + headline(head)
	if more := len(o.Events) - 1 + o.Omitted; more > 0 {
		title += ", and " + text.Count(more, "more change")
	}
	content := []string{o.Window() + "."}
	for _, e := range o.Events {
		content = append(content, "", strings.TrimSpace(headline(e)+"\n"+e.Excerpt(1000)))
	}
	if o.Omitted > 0 {
		content = append(content, "", "The history has "+text.Count(o.Omitted, "more change")+".")
	}
	return atomEntry{
		// The id must not depend on the name by which the instance was reached.
		ID:    uuid.NewSHA1(uuid.NameSpaceURL, fmt.Appendf(nil, "lookout:%d:%d:%s", o.FirstID, head.At.UnixMilli(), head.RunID)).URN(),
		Title: title, Updated: o.At().UTC(), Content: strings.Join(content, "\n"),
		Link: atomLink{"alternate", origin + groupPath(o)},
	}
}

// headline needs no quotes, since it is shown as plain text.
func headline(e report.Event) string { return e.Headline(strings.TrimSpace) }

// groupPath leads to the page of history that begins with a group of events, however old it has become.
func groupPath(o report.EventGroup) string {
	return fmt.Sprintf("/servers/%s?view=history&cursor=%d", report.TargetPath(o.Ref), o.LastID+1)
}
