package check

import (
	"fmt"

	"github.com/mcplookout/lookout/probe/hygiene"
)

func descriptionHygiene(e *evidence) Result {
	switch {
	case len(e.findings) > 0:
		places := enumerate(e.findings, 3, "; ", func(f hygiene.Finding) string { return f.Rule + " at " + safePath(f.Path) })
		return risk(hygieneSignal, fmt.Sprintf("%s in text that a model would read: %s. Read it before you connect; this is no claim about intent.", count(len(e.findings), "signal"), places))
	case e.list == nil:
		return e.withoutList()
	}
	if gaps := e.list.Unread(); len(gaps) > 0 {
		return unverified(partlyRead, describeGaps(gaps)+" No rule matched in the rest.")
	}
	return verified("No rule matched. Patterns miss most paraphrases, so this does not mean safe.")
}
