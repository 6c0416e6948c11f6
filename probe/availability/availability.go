// Package availability names how an endpoint met one run. Every view shows the word as it is written here.
package availability

// State is empty for a run that says nothing of the endpoint, such as one that our own machine cut short.
type State string

// The states.
const (
	Serving        State = "serving"
	NeedsLogin     State = "needs_login"
	ListUnreadable State = "list_unreadable"
	NotServing     State = "not_serving"
	Blocked        State = "blocked"
	Silent         State = "silent"
)

// All lists the states in the order in which views show them.
func All() []State {
	return []State{Serving, NeedsLogin, ListUnreadable, NotServing, Blocked, Silent}
}

// Up reports whether the endpoint works as it means to.
func (s State) Up() bool { return s == Serving || s == NeedsLogin }

// Meaning explains the state in a clause.
func (s State) Meaning() string {
	switch s {
	case Serving:
		return "it shows what it offers"
	case NeedsLogin:
		return "it asks for credentials or payment before it shows what it offers"
	case ListUnreadable:
		return "it speaks MCP, but what it offers could not be read in full"
	case NotServing:
		return "its address answers, but with an error or with something else"
	case Blocked:
		return "a rate limit or firewall turned Lookout away, and others may get through"
	case Silent:
		return "no HTTP response came"
	}
	return "the run says nothing of it"
}
