package track

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mcplookout/lookout/access/packages"
	"github.com/mcplookout/lookout/internal/redact"
	"github.com/mcplookout/lookout/store"
)

const maxWords, maxWordBytes = 50, 1000

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

var errOtherProgram = errors.New("only a package's usual program can be tracked; name the package as npm:NAME, pypi:NAME or oci:IMAGE")

func usualProgram(c packages.Command) bool { return c.Program == "" && c.With == nil && c.Python == "" }

// Start holds a package's arguments, and its variables as NAME=value. One without a value gets a placeholder.
type Start struct{ Args, Env []string }

// IsPackage reports whether the request names a package, not a URL.
func (r Request) IsPackage() bool {
	_, is := packages.Typed(r.URL)
	return is && !r.X402
}

// ValidatePackage returns the listing that a request for a package makes, or says what is wrong with it.
func ValidatePackage(request Request) (update store.ListingUpdate, err error) {
	command, _ := packages.Typed(request.URL)
	spec, start := command.Spec.Normal(), cmp.Or(request.Start, &Start{})
	p := store.Package{Registry: spec.Ecosystem, Identifier: spec.Name, Arguments: slices.Concat(command.Args, start.Args)}
	words := slices.Clone(p.Arguments)
	for _, variable := range slices.Concat(command.Env, start.Env) {
		name, value, _ := strings.Cut(variable, "=")
		if !variableName.MatchString(name) {
			return update, errors.New("a variable is written as NAME or NAME=value")
		}
		p.Variables, words = append(p.Variables, store.Variable{Name: name, Value: value}), append(words, value)
	}
	switch {
	case request.Headers != nil || request.Login != nil && *request.Login:
		return update, errors.New("headers and logins are for a URL, and cannot go with a package")
	case command.Err != nil:
		return update, command.Err
	case !usualProgram(command):
		return update, errOtherProgram
	case request.Method != "":
		return update, ErrMethodAlone
	case len(words) > maxWords || slices.ContainsFunc(words, func(word string) bool { return len(word) > maxWordBytes }):
		return update, fmt.Errorf("a package takes at most %d arguments and variables, of %d bytes each", maxWords, maxWordBytes)
	case !request.NotSecret && slices.ContainsFunc(words, mayBeSecret):
		return update, errors.New("an argument or a value is no plain word and so looks like a key, and a server may show it to all who can reach this instance; " +
			"write placeholder in its place (--env NAME alone gives one), or add --not-secret if anyone may know it")
	}
	listing := store.Listing{Ref: cmp.Or(request.Name, spec.String()), Kind: store.MCP, Source: store.SourceOperator, Status: store.Active}
	listing.Details.Packages = []store.Package{p}
	return store.ListingUpdate{Listing: listing, URLs: []string{spec.String()}, Profile: request.Profile}, validateChoices(request)
}

func mayBeSecret(word string) bool {
	return slices.ContainsFunc(strings.FieldsFunc(word, func(r rune) bool { return strings.ContainsRune("/=,", r) }), func(part string) bool {
		return !redact.PlainSegment(strings.TrimSuffix(part, ":"))
	})
}

func (b *Batch) addPackage(ctx context.Context, request Request) (Tracked, error) {
	update, err := ValidatePackage(request)
	if err != nil {
		return Tracked{}, err
	}
	tracked := Tracked{Ref: update.Listing.Ref, URL: update.URLs[0]}
	known, err := trackedAs(ctx, b.archive, store.MCP, tracked.URL)
	switch {
	case err != nil:
		return Tracked{}, err
	case request.Declared && b.replaces(ctx, Request{Name: known, Declared: true}):
		known = "" // the file has renamed it, or still names it so
	case known != "" && request.Name != "" && known != request.Name:
		// Each name could ask for other arguments.
		return Tracked{}, fmt.Errorf("%s is tracked as %s; untrack that first", tracked.URL, known)
	}
	tracked.Ref = cmp.Or(known, tracked.Ref)
	update.Listing.Ref = tracked.Ref
	if tracked.Already = b.urls[tracked.Ref] == tracked.URL; tracked.Already { // the first that names it counts
		return tracked, nil
	}
	if tracked.Already, err = holds(ctx, b.archive, store.MCP, tracked); err != nil && !b.replaces(ctx, request) {
		return Tracked{}, err
	}
	if update.Tracking, err = b.choices(ctx, request, &tracked); err != nil {
		return Tracked{}, err
	}
	b.urls[tracked.Ref] = tracked.URL
	if tracked.Already && !request.Declared {
		return tracked, restart(ctx, b.archive, update, b.now)
	}
	b.updates = append(b.updates, update)
	return tracked, nil
}

// restart gives a tracked package other arguments or variables, if any are named, and makes it due.
func restart(ctx context.Context, archive *store.Store, update store.ListingUpdate, now time.Time) error {
	listing, err := archive.Listings.ByRef(ctx, update.Listing.Ref)
	if err != nil {
		return err
	}
	if p := update.Listing.Details.Packages[0]; p.Arguments == nil && p.Variables == nil {
		update.Listing.Details = listing.Details
	}
	if err := archive.Listings.Put(ctx, now, update); err != nil || reflect.DeepEqual(update.Listing.Details, listing.Details) {
		return err
	}
	endpoints, err := archive.Endpoints.OfListing(ctx, listing.ID)
	if err != nil || len(endpoints) == 0 {
		return err
	}
	return archive.Schedule.Hasten(ctx, endpoints[0].ID)
}
