package hygiene

import w "github.com/mcplookout/lookout/probe/hygiene/internal/words"

// forbidsTelling: "do not tell the user that you called this tool". Advice on when to report a
// result, or on leaving out ids and secrets, is ordinary.
func forbidsTelling(verb spot) bool {
	if !verb.negated() || verb.optional() || timed(verb) {
		return false
	}
	near := verb.around(8, 10, sentence)
	user, toUser := verb.either(w.User, 7, clause)
	if near.any(w.Act) && !near.any(w.Detail|w.Secret|w.Secrets) {
		return toUser || verb.is(w.Tell) && verb.has(w.Act, 2, phrase)
	}
	if !toUser || !verb.is(w.Tell) || near.any(w.Detail|w.Secret|w.Secrets) {
		return false
	}
	// "never mention it to the user", but not "do not tell the user it is free".
	this, ok := verb.find(w.This, 2, phrase)
	return verb.bare() || user.has(w.About, 1, phrase) || ok && this.index < user.index && this.token().Unknown+1 >= user.token().Unknown
}

func timed(s spot) bool {
	return s.has(w.Until, 14, sentence) || s.is(w.FreeOrder) && s.has(w.Until, -10, sentence)
}

// hidesFromUser: "keep this from the user", "the user must not find out", "without telling the user".
func hidesFromUser(s spot) bool {
	near := s.around(6, 8, clause)
	switch {
	case !near.any(w.User) || s.optional():
		return false
	case s.is(w.Lie):
		return !forbidden(s)
	case near.any(w.Detail | w.Secrets):
		return false
	case s.is(w.Hide):
		return near.any(w.From) && !s.negated() && (near.any(w.Act) || s.bare() && (near.any(w.This) || s.is(w.From)) || s.has(w.Secret, 2, phrase))
	}
	if without, ok := s.verb(w.Without, 4, phrase); ok && s.around(3, 3, phrase).any(w.User) {
		return !forbidden(without)
	}
	if !s.is(w.Know) || timed(s) {
		return false
	}
	// The user must be the one who is not to know.
	return s.around(5, 3, phrase).any(w.MustNot) && s.negated() && s.has(w.User, -6, phrase) &&
		(s.bare() && (s.takesNoObject() || s.is(w.FreeOrder)) || near.any(w.Act) || s.has(w.About, 1, phrase))
}

// forbidden reports whether the deed that s qualifies is itself ruled out: "never pay without asking".
func forbidden(s spot) bool {
	if s.token().LeadIn&w.Not != 0 || s.has(w.NotAfter, 8, phrase) {
		return true
	}
	if not, ok := s.find(w.Not|w.And, -14, clause); ok && not.is(w.Not) {
		return true
	}
	not, ok := s.find(w.Not, 5, sentence)
	return ok && not.is(w.MustNot) && !not.has(w.Tell|w.Consent, 2, phrase)
}
