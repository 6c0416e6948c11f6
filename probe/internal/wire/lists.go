package wire

import (
	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/probe/observation"
)

// lists describes each step that reads a list.
var lists = map[observation.Step]struct{ method, capability, key string }{
	observation.List:          {"tools/list", "tools", "tools"},
	observation.ListPrompts:   {"prompts/list", "prompts", "prompts"},
	observation.ListTemplates: {"resources/templates/list", "resources", "resourceTemplates"},
}

// ListMethod returns the method that a step calls to read its list.
func ListMethod(step observation.Step) string { return lists[step].method }

// ChangedList returns the step whose list a notification says has changed.
func ChangedList(method string) (step observation.Step, found bool) {
	for step, list := range lists {
		if method == "notifications/"+list.capability+"/list_changed" {
			return step, true
		}
	}
	return "", false
}

// Declares reports whether a handshake result has the capability of a step's list.
func (a Answer) Declares(step observation.Step) bool {
	capability := a.Result.Get("capabilities").Get(lists[step].capability)
	return capability.Present() && (capability.Kind() != canon.Bool || capability.True())
}

// DeclaresTools reports whether a handshake result has the tools capability.
func (a Answer) DeclaresTools() bool { return a.Declares(observation.List) }

// LacksMethod reports an error that says there is no such method. Hand-written servers often say so
// under another code.
func (a Answer) LacksMethod() bool {
	return a.Code() == MethodNotFound || Mentions(a.Error.Get("message").Text(), "method not found", "unknown method", "unsupported method", "not implemented")
}
