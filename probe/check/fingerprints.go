package check

import (
	"errors"
	"slices"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/toolset"
)

// aspect picks one of a list's fingerprints.
type aspect func(toolset.Fingerprints) toolset.Fingerprint

func names(f toolset.Fingerprints) toolset.Fingerprint   { return f.Toolset }
func schemas(f toolset.Fingerprints) toolset.Fingerprint { return f.Schema }
func surface(f toolset.Fingerprints) toolset.Fingerprint { return f.Surface }
func prompts(f toolset.Fingerprints) toolset.Fingerprint { return f.Prompts }

func toolsetFingerprint(e *evidence) Result { return e.fingerprint(names, "the tools' names") }

func schemaFingerprint(e *evidence) Result {
	return e.fingerprint(schemas, "the names and input schemas")
}

func surfaceFingerprint(e *evidence) Result {
	return e.fingerprint(surface, "all that a model is shown of the tools and instructions")
}

// promptsFingerprint never fails: no check holds prompts to the protocol's schema.
func promptsFingerprint(e *evidence) Result {
	if e.shown == nil {
		return e.withoutList()
	}
	gaps := slices.DeleteFunc(e.shown.Unread(), func(gap toolset.Gap) bool {
		return gap.Part == toolset.Tools || gap.Handshake != "" && gap.Handshake != e.shown.Handshake()
	})
	switch {
	case len(gaps) > 0:
		return unverified(partlyRead, describeGaps(gaps)+e.whyUnread())
	case prompts(e.shown.Fingerprints()).Err != nil:
		return withoutPromptRecord()
	}
	return verified("Computed over " + count(len(e.shown.Entries(toolset.Prompts)), "prompt") + " and " + count(len(e.shown.Entries(toolset.Templates)), "resource template") + ".")
}

func withoutPromptRecord() Result {
	return unverified(notRecorded, "This list has no record of prompts and resource templates.")
}

// whyUnread explains the first list of prompts or templates that ended without a result.
func (e *evidence) whyUnread() string {
	if a := e.attempt; a != nil {
		for _, r := range []*reading{&a.prompts, &a.templates} {
			if len(r.pages) > 0 && !r.complete() && (r.lastPage().Failure != "" || !r.lastPage().succeeded()) {
				return " " + e.refusal(r.lastPage()).Message
			}
		}
	}
	return " The list is malformed, or has no end."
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
