package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/probe/internal/wire"
)

func protocolRevision(e *evidence) Result {
	if e.attempt == nil {
		return e.withoutHandshake()
	}
	const remedy = " Answer with the client's revision, or with a published one such as " + wire.LatestLegacy + "."
	switch revision := e.attempt.revision(); {
	case wire.IsKnown(revision):
		others := slices.DeleteFunc(e.advertised(), func(other string) bool { return other == revision })
		if len(others) == 0 {
			return verified("Revision " + revision + " was demonstrated.")
		}
		return verified(fmt.Sprintf("Revision %s was demonstrated. The server also advertises %s.", revision, strings.Join(others, ", ")))
	case revision > wire.Modern:
		return tooNew(revision)
	case revision != "":
		return unverified(revisionUnknown, "The server names "+revision+", which is not a published revision."+remedy)
	case !e.attempt.handshake.Result.Get("protocolVersion").Present():
		return failed(revisionMissing, "The initialize result has no protocolVersion."+remedy)
	}
	return failed(revisionMalformed, "The protocolVersion in the initialize result is not a date."+remedy)
}

func tooNew(revision string) Result {
	return unverified(revisionTooNew, "The server speaks "+revision+", which is newer than this version of Lookout knows.")
}

// advertised returns the dates among the revisions that the server says it speaks, newest first.
func (e *evidence) advertised() []string {
	var revisions []string
	for _, x := range e.handshakes() {
		revisions = append(revisions, x.Advertised()...)
	}
	revisions = slices.DeleteFunc(revisions, func(revision string) bool { return !wire.IsDate(revision) })
	slices.Sort(revisions)
	slices.Reverse(revisions)
	revisions = slices.Compact(revisions)
	return revisions[:min(len(revisions), 10)]
}
