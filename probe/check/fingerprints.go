package check

import (
	"errors"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/toolset"
)

// aspect picks one of a list's three fingerprints.
type aspect func(toolset.Fingerprints) toolset.Fingerprint

func names(f toolset.Fingerprints) toolset.Fingerprint   { return f.Toolset }
func schemas(f toolset.Fingerprints) toolset.Fingerprint { return f.Schema }
func surface(f toolset.Fingerprints) toolset.Fingerprint { return f.Surface }

func toolsetFingerprint(e *evidence) Result { return e.fingerprint(names, "the tools' names") }

func schemaFingerprint(e *evidence) Result {
	return e.fingerprint(schemas, "the names and input schemas")
}

func surfaceFingerprint(e *evidence) Result {
	return e.fingerprint(surface, "all that a model is shown")
}

func (e *evidence) fingerprint(of aspect, covers string) Result {
	if e.list == nil {
		return e.withoutList()
	}
	err := of(e.list.Fingerprints()).Err
	if err == nil {
		return verified("Computed over " + covers + ".")
	}
	if issue, ok := errors.AsType[*toolset.Issue](err); ok && !canon.Reason(issue.Kind).OurLimit() {
		return failed(notProjectable, "It cannot be computed: "+describeIssue(*issue)+".")
	}
	return unverified(canonicalLimit, "The list is beyond a limit of Lookout's canonical form.")
}
