package site

import (
	"fmt"
	"html"
	"math"
	"net/http"
	"strings"
	"time"
	"unicode"

	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/score"
)

// badge holds only words of our own. It has no green and no red, which would be read as a verdict.
type badge struct {
	Label, Message string
	// Current is false for what is stale, withheld or not an answer, which is drawn in grey.
	Current bool
}

// serveBadge answers 200 for any target, since an image proxy shows nothing for another status.
func (s *Site) serveBadge(build func(r *http.Request, target string) (badge, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		target, isSVG := strings.CutSuffix(r.PathValue("file"), ".svg")
		if !isSVG || strings.TrimSpace(target) == "" {
			s.NotFound(w, r)
			return
		}
		b, err := build(r, target)
		if err != nil {
			s.Fail(w, r, err)
			return
		}
		w.Header().Set("Content-Security-Policy", "default-src 'none'")
		w.Header().Set("Cache-Control", "public, max-age=300")
		send(w, "image/svg+xml", b.draw())
	}
}

func noRecord(label string, status report.Status) badge {
	if status == report.Ambiguous {
		return badge{Label: label, Message: "ambiguous name"}
	}
	return badge{Label: label, Message: "no record"}
}

// observationBadge gives a date and not an age, which a cache would make untrue.
func (s *Site) observationBadge(r *http.Request, target string) (badge, error) {
	lookup, err := s.views.Lookup(r.Context(), report.LookupQuery{Targets: []string{target}})
	if err != nil {
		return badge{}, err
	}
	state := lookup.Results[0]
	if state.Status != report.Tracked {
		return noRecord("lookout", state.Status), nil
	}
	m := response(state.EndpointURL, *state.Standing)
	b := badge{Label: "lookout", Message: strings.ToLower(m.Words), Current: state.Availability != nil && state.Availability.Up() && !state.LeftAlone()}
	if state.ObservedAt == nil || state.LeftAlone() {
		return b, nil
	}
	b.Message += " · " + state.ObservedAt.Format(time.DateOnly)
	return b.staleIf(state.Stale), nil
}

func (s *Site) scoreBadge(r *http.Request, target string) (badge, error) {
	models, err := score.ParseModels(r.URL.Query().Get("model"))
	if err != nil {
		return badge{}, err
	}
	name := "grade"
	if !models.Grade {
		name = "trust"
	}
	answer, err := s.Scores.Lookup(r.Context(), s.views, score.Query{Target: target, Model: name})
	label := "lookout " + name
	switch {
	case err != nil:
		return badge{}, err
	case answer.Status != report.Tracked:
		return noRecord(label, answer.Status), nil
	case answer.Grade != nil:
		return badge{label, answer.Grade.Label(), answer.Grade.Score != nil}.staleIf(answer.Grade.Stale), nil
	case answer.Trust == nil:
		return badge{Label: label, Message: "does not apply"}, nil
	}
	b := badge{label, answer.Trust.Label, answer.Trust.Score != nil}
	if b.Current && answer.Trust.Provisional {
		b.Message += " · provisional"
	}
	return b.staleIf(answer.Trust.Stale), nil
}

func (b badge) staleIf(stale bool) badge {
	if stale {
		b.Message, b.Current = b.Message+" · stale", false
	}
	return b
}

const badgeSVG = `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="20" role="img" aria-label="%[2]s: %[3]s"><title>%[2]s: %[3]s</title>` +
	`<clipPath id="c"><rect width="%[1]d" height="20" rx="3"/></clipPath>` +
	`<g clip-path="url(#c)"><rect width="%[1]d" height="20" fill="%[4]s"/><rect width="%[5]d" height="20" fill="#30363b"/></g>` +
	`<g fill="#fff" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11">` +
	`<text x="6" y="14" textLength="%[6]d">%[2]s</text><text x="%[7]d" y="14" textLength="%[8]d">%[3]s</text></g></svg>`

func (b badge) draw() []byte {
	const padding = 6
	colour := "#697077"
	if b.Current {
		colour = "#1a6b94"
	}
	label, message := textWidth(b.Label), textWidth(b.Message)
	return fmt.Appendf(nil, badgeSVG, label+message+4*padding, html.EscapeString(b.Label), html.EscapeString(b.Message), colour,
		label+2*padding, label, label+3*padding, message)
}

// textWidth estimates 11 px Verdana. textLength takes up what is left of the error.
func textWidth(text string) int {
	width := 0.0
	for _, r := range text {
		switch {
		case strings.ContainsRune("ijl", r):
			width += 3.1
		case strings.ContainsRune(" ·-/frt", r):
			width += 4.3
		case strings.ContainsRune("mw", r):
			width += 9.6
		case unicode.IsUpper(r):
			width += 7.8
		default:
			width += 6.8
		}
	}
	return int(math.Ceil(width))
}

// badgePath keeps a ref that begins with "score/" from being taken for the other badge.
func badgePath(ref string) string {
	if rest, clashes := strings.CutPrefix(report.TargetPath(ref), "score/"); clashes {
		return "/badge/score%2F" + rest + ".svg"
	}
	return "/badge/" + report.TargetPath(ref) + ".svg"
}
