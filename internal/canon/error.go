package canon

import "fmt"

// Reason is the stable name of a refusal.
type Reason string

// Parse refuses with the first three reasons, and canonicalising with the others.
const (
	Syntax          Reason = "invalid_json"
	TooDeep         Reason = "too_deep"
	TooManyValues   Reason = "too_many_values"
	LoneSurrogate   Reason = "lone_surrogate"
	InvalidUTF8     Reason = "invalid_utf8"
	NonFiniteNumber Reason = "non_finite_number"
	KeyCollision    Reason = "key_collision"
)

// OurLimit tells a limit of ours from a defect of the text. The sender is never blamed for a limit.
func (r Reason) OurLimit() bool { return r == TooDeep || r == TooManyValues }

// Describe says in words what the reason stands for.
func (r Reason) Describe() string {
	switch r {
	case TooDeep:
		return fmt.Sprintf("JSON nested deeper than Lookout's limit of %d levels", MaxDepth)
	case TooManyValues:
		return fmt.Sprintf("JSON with more values than Lookout's limit of %d", MaxValues)
	case LoneSurrogate:
		return "half of a UTF-16 surrogate pair"
	case InvalidUTF8:
		return "bytes that are not UTF-8"
	case NonFiniteNumber:
		return "a number too large for a double"
	case KeyCollision:
		return "two keys that Unicode normalisation makes equal"
	}
	return "invalid JSON"
}

// Error is the type of every refusal. Only Path can hold any of the input's text.
type Error struct {
	Reason Reason
	// Path is where canonicalising stopped, relative to the value that it was given.
	Path string
	// Line and Column, both from 1, are where parsing stopped.
	Line, Column int

	detail string
}

func (e *Error) Error() string {
	message := e.Reason.Describe()
	if e.Line > 0 {
		message += fmt.Sprintf(" at line %d, column %d", e.Line, e.Column)
	}
	if e.Path != "" {
		message += " at " + e.Path
	}
	if e.detail != "" {
		message += ": " + e.detail
	}
	return message
}
