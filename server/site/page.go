package site

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"errors"
	"html/template"
	"net/http"

	"github.com/mcplookout/lookout/internal/limit"
	"github.com/mcplookout/lookout/report"
)

// policy allows no script, no inline style and nothing from another origin.
const policy = "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// page is what a handler asks to have shown.
type page struct {
	// Template names a file of templates/, which defines "main". It is run on Data.
	Template string
	Title    string
	Data     any
	// Section is the path of the navigation's entry that the page is under.
	Section string
	// Feed is the path of the page's own Atom feed, if it has one.
	Feed string
	// Status is 200 if zero.
	Status int
	// Private keeps the page out of every cache.
	Private bool
	// Redirect, if set, is a path to send the browser to instead.
	Redirect string
	Cookies  []*http.Cookie
}

// frame is what the layout is run on.
type frame struct {
	page
	Style, Contact string
	SignedIn       bool
}

// problem is an error that is the visitor's to read.
type problem struct {
	Status         int
	Title, Message string
}

func (p problem) Error() string { return p.Message }

// page shows the problem, with the way back to a listing's pages if it is about one.
func (p problem) page(handle string) page {
	return page{Template: "problem", Title: p.Title, Status: p.Status, Data: struct {
		problem
		Handle string
	}{p, handle}}
}

// serve makes a handler of a function that builds a page.
func (s *Site) serve(build func(*http.Request) (page, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		p, err := build(r)
		if err == nil {
			err = s.render(w, r, p)
		}
		if err != nil {
			s.Fail(w, r, err)
		}
	}
}

// render writes no body if it fails.
func (s *Site) render(w http.ResponseWriter, r *http.Request, p page) error {
	for _, cookie := range p.Cookies {
		http.SetCookie(w, cookie)
	}
	if p.Status != 0 || p.Private {
		w.Header().Set("Cache-Control", "no-store")
	}
	if p.Redirect != "" {
		http.Redirect(w, r, p.Redirect, http.StatusSeeOther)
		return nil
	}
	parsed, err := s.template(p.Template)
	if err != nil {
		return err
	}
	var body bytes.Buffer
	if err := parsed.Execute(&body, frame{page: p, Style: stylePath(), Contact: s.Contact, SignedIn: IsSignedIn(r.Context())}); err != nil {
		return err
	}
	header := w.Header()
	header.Set("Content-Type", "text/html; charset=utf-8")
	header.Set("Content-Security-Policy", policy)
	// Under no-referrer a form is posted with "Origin: null", which is refused.
	header.Set("Referrer-Policy", "same-origin")
	w.WriteHeader(max(p.Status, http.StatusOK))
	_, _ = body.WriteTo(w) // it fails only when the client has gone
	return nil
}

// Fail shows an error as a page. It keeps the cause of our own trouble, which can name files and hosts, for the log.
func (s *Site) Fail(w http.ResponseWriter, r *http.Request, err error) {
	shown, isTheirs := errors.AsType[problem](err)
	if mistake, ok := errors.AsType[report.ArgumentError](err); ok {
		shown = problem{http.StatusBadRequest, "That request cannot be answered", sentence(mistake.Error())}
	} else if busy, ok := errors.AsType[limit.BusyError](err); ok {
		shown = problem{http.StatusServiceUnavailable, "Lookout is busy", busy.Error()}
	} else if !isTheirs {
		if !limit.CallerLeft(r.Context()) {
			s.Log.Error().Err(cmp.Or(context.Cause(r.Context()), err)).Str("route", r.Pattern).Msg("a page could not be shown")
		}
		shown = problem{http.StatusServiceUnavailable, "Lookout could not answer", "The fault is Lookout's own, and says nothing about any server. Try again shortly."}
	}
	if s.render(w, r, shown.page("")) != nil {
		http.Error(w, shown.Message, shown.Status)
	}
}

//go:embed templates
var templateFiles embed.FS

func (s *Site) template(name string) (*template.Template, error) {
	if parsed, ok := s.templates.Load(name); ok {
		return parsed.(*template.Template), nil
	}
	parsed, err := template.New("layout.html").Funcs(functions(s.views.Now)).
		ParseFS(templateFiles, "templates/layout.html", "templates/parts/*.html", "templates/"+name+".html")
	if err == nil {
		s.templates.Store(name, parsed)
	}
	return parsed, err
}
