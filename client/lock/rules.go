package lock

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/internal/suite"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/probe/x402"
	"github.com/mcplookout/lookout/toolset"
)

// The rules of our own. A change of tools or of terms has its kind as its rule, and a check its id.
const (
	addressChanged    = "address_changed"
	commandChanged    = "command_changed"
	settingsChanged   = "settings_changed"
	serverRemoved     = "server_removed"
	authChanged       = "auth_requirement_changed"
	notLocked         = "not_locked"
	notCompared       = "not_compared"
	notAllowed        = "not_allowed"
	servedDifferently = "served_differently"
	observatoryFailed = "observatory_failed"
)

// The words of --fail-on.
const (
	onChange       = "change"
	onBreaking     = "breaking"
	onModel        = "model"
	onConfig       = "config"
	onPackage      = "package"
	onDependencies = "dependencies"
	onUnpinned     = "unpinned"
	onPayment      = "payment"
	onWhitespace   = "whitespace"
	onUnlocked     = "unlocked"
	onFailed       = "failed"
	onRisk         = "risk"
	onServed       = "served-differently"
	onNone         = "none"
)

// FailOnChoices lists the words of Policy.FailOn.
func FailOnChoices() []string {
	return []string{onChange, onBreaking, onModel, onConfig, onPackage, onPayment, onWhitespace, onDependencies, onUnpinned, onUnlocked, onFailed, onRisk, onServed, onNone}
}

// DefaultFailOn is any difference but one of white space, a FAILED check, and a server that is not in the lock.
func DefaultFailOn() []string { return []string{onChange, onFailed, onUnlocked} }

type rule struct {
	id, title string
	// failsOn are the words of --fail-on that cover every finding of the rule.
	failsOn []string
}

func rules() []rule {
	tools, config, payment := []string{onChange}, []string{onChange, onConfig}, []string{onChange, onPayment}
	all := []rule{
		{string(toolset.ToolAdded), "A tool was added", tools},
		{string(toolset.ToolRemoved), "A tool was removed", tools},
		{string(toolset.ToolRenamed), "A tool was renamed", tools},
		{string(toolset.DescriptionChanged), "A description was rewritten", tools},
		{string(toolset.ParameterAdded), "A parameter was added", tools},
		{string(toolset.ParameterRemoved), "A parameter was removed", tools},
		{string(toolset.ParameterChanged), "A parameter changed", tools},
		{string(toolset.OutputChanged), "A tool's output changed", tools},
		{string(toolset.AnnotationsChanged), "A tool's annotations changed", tools},
		{string(toolset.InstructionsChanged), "The server's instructions changed", tools},
		{string(toolset.OtherChanged), "A tool changed", tools},
		{string(toolset.PromptAdded), "A prompt was added", tools},
		{string(toolset.PromptRemoved), "A prompt was removed", tools},
		{string(toolset.PromptChanged), "A prompt changed", tools},
		{string(toolset.TemplateAdded), "A resource template was added", tools},
		{string(toolset.TemplateRemoved), "A resource template was removed", tools},
		{string(toolset.TemplateChanged), "A resource template changed", tools},
		{string(toolset.HandshakeRemoved), "The server no longer answers initialize", tools},
		{string(toolset.WhitespaceChanged), "Only white space changed", []string{onWhitespace}},
		{authChanged, "The server's need for credentials changed", tools},
		{addressChanged, "The server's address changed", config},
		{commandChanged, "The launch command changed", config},
		{settingsChanged, "The entry's settings changed", config},
		{packageChanged, "The package has another version, or other bytes", []string{onChange, onPackage}},
		{dependenciesChanged, "The package's dependencies changed", []string{onDependencies}},
		{newerRelease, "A guarded package has another release", nil},
		{versionNotPinned, "The entry names no version of its package", []string{onUnpinned}},
		{serverRemoved, "A locked server is in no config", config},
		{string(x402.PayeeChanged), "The payee changed", payment},
		{string(x402.PriceChanged), "The price changed", payment},
		{string(x402.OfferAdded), "A way to pay was added", payment},
		{string(x402.OfferRemoved), "A way to pay was removed", payment},
		{notLocked, "A server is not in the lock", []string{onUnlocked}},
		{servedDifferently, "An observatory was served another tool list", []string{onServed}},
		{notAllowed, "The policy does not allow a server", nil},
		{notCompared, "A server was not compared", nil},
		{observatoryFailed, "The observatory's record could not be read or verified", nil},
	}
	for _, c := range suite.Defined().Checks {
		all = append(all, rule{id: c.ID, title: "Check: " + c.Title})
	}
	return all
}

func ruleOf(id string) (rule, bool) {
	all := rules()
	if at := slices.IndexFunc(all, func(r rule) bool { return r.id == id }); at >= 0 {
		return all[at], true
	}
	return rule{id: id, title: id}, false
}

// RuleTitle says in a few words what the findings of a rule are.
func RuleTitle(id string) string {
	r, _ := ruleOf(id)
	return r.title
}

// Exception lets one rule pass for one server, and for one tool if it names one.
type Exception struct {
	// Server is a server's name or an x402 URL.
	Server string `json:"server"`
	Rule   string `json:"rule"`
	Tool   string `json:"tool,omitempty"`
	Reason string `json:"reason"`
}

// validate takes any rule, since releases differ in their checks. One that is unknown here lets nothing pass.
func (e Exception) validate() error {
	switch {
	case e.Server == "":
		return fmt.Errorf("the exception for the rule %q names no server", e.Rule)
	case strings.TrimSpace(e.Reason) == "":
		return fmt.Errorf("the exception for %q (%s) needs a written reason", e.Server, e.Rule)
	}
	return nil
}

func (e Exception) covers(server string, f Finding) bool {
	return e.Server == server && e.Rule == f.Rule && (e.Tool == "" || f.Change != nil && f.Change.Tool == e.Tool)
}

// gate decides what each finding does to the exit status.
type gate struct {
	failOn     []string
	exceptions []Exception
	used       map[Exception]bool
}

func newGate(failOn []string, exceptions []Exception) (*gate, error) {
	g := &gate{exceptions: exceptions, used: map[Exception]bool{}}
	for _, word := range failOn {
		word = strings.ToLower(strings.TrimSpace(word))
		if !slices.Contains(FailOnChoices(), word) {
			return nil, fmt.Errorf("--fail-on does not know %q; choose from %s", word, strings.Join(FailOnChoices(), ", "))
		}
		g.failOn = append(g.failOn, word)
	}
	if len(g.failOn) == 0 {
		g.failOn = DefaultFailOn()
	}
	return g, nil
}

func (g *gate) weigh(server string, f *Finding) {
	for _, exception := range g.exceptions {
		if exception.covers(server, *f) {
			g.used[exception] = true
			f.Effect, f.Exception = Excepted, cmp.Or(f.Exception, exception.Reason)
		}
	}
	switch {
	case f.Effect == Excepted:
	case f.Rule == notCompared || f.Rule == observatoryFailed:
		f.Effect = Incomplete
	case slices.ContainsFunc(g.failOn, f.answersTo):
		f.Effect = Fails
	default:
		f.Effect = Noted
	}
}

func (f *Finding) answersTo(word string) bool {
	switch {
	case f.Check != nil:
		return word == onFailed && f.Check.State == check.Failed || word == onRisk
	case f.Change != nil && f.Change.Kind != toolset.WhitespaceChanged:
		return word == onChange || word == onBreaking && f.Change.BreaksCallers || word == onModel && f.Change.AffectsModel
	case f.Rule == authChanged && word == onBreaking:
		return f.After == gatedWord
	}
	r, _ := ruleOf(f.Rule)
	return slices.Contains(r.failsOn, word)
}

func (g *gate) unused() []Exception {
	return slices.DeleteFunc(append([]Exception{}, g.exceptions...), func(e Exception) bool { return g.used[e] })
}
