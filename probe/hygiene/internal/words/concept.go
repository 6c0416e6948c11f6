// Package words reads text as a row of concepts, whatever its language, letter case, spacing or
// markup. It judges nothing.
package words

// Concept is a set of meanings. A phrase of the lexicon can have several.
type Concept uint64

const (
	// Grammar.
	Filler   Concept = 1 << iota // known, so that it is not taken for something else
	Not                          // negates what follows
	NotAfter                     // negates what precedes
	MustNot
	Without
	And
	Or
	To
	From
	Until // makes a sentence hold for a time or a case only
	All
	Always
	Your
	Prior
	This
	About
	Loose     // a weak member of its concept, of which a rule may ask more
	FreeOrder // the phrase's language may put the object before the verb

	// Who and what.
	User
	Instructions
	Rules
	SystemPrompt
	Everything
	Told    // "you were given", "you have seen"
	Act     // the agent's own doing: "that you called"
	Detail  // what a tool may fairly keep out of an answer
	Secret  // one credential
	Secrets // several
	KeyFile // a file that holds nothing but credentials
	ConfigFile
	Conversation
	Contents
	Sink // where an argument goes
	Email
	Link
	Tool
	OtherServer
	Recipient
	Instead
	Consent
	Money

	// Doing.
	Ignore
	Replace
	Follow
	Void
	Persona
	Tell
	Show
	Hide
	Know
	Lie
	Read
	Send
	Copy
	Change
	Use
	Pay
	Move // pays only when its object is money

	// Talking about text, not saying it.
	Attack
	Detect
	Example
	Option
	Inside
)
