package wire

import (
	"strconv"
	"strings"

	"github.com/mcplookout/lookout/internal/canon"
)

// JSON-RPC's codes for an unknown method, and for a fault of the server's.
const (
	MethodNotFound = -32601
	InternalError  = -32603
)

// Match is how well a response's id fits a request's, from worst to best.
type Match int

// The matches.
const (
	NoMatch  Match = iota // there is no JSON-RPC response
	OtherID               // a response with another id, or a result with none
	NullID                // an error that names no request
	StringID              // the right id, as a string
	ExactID
)

// Answer is a JSON-RPC response. Unless Match is NoMatch, exactly one of Result and Error exists.
type Answer struct {
	Match         Match
	Result, Error canon.Value
	// Batched and Unversioned say that it came in an array, or without "jsonrpc":"2.0".
	Batched, Unversioned bool
}

// Messages returns the one message that a body is, or those of a batch.
func Messages(body canon.Value) []canon.Value {
	if body.Kind() == canon.Array {
		return body.Items()
	}
	return []canon.Value{body}
}

// FindAnswer returns the response in body that best fits the request's id.
func FindAnswer(body canon.Value, id int) Answer {
	var best Answer
	for _, message := range Messages(body) {
		if answer := readAnswer(message, id); answer.Match > best.Match {
			best = answer
		}
	}
	best.Batched = best.Match != NoMatch && body.Kind() == canon.Array
	return best
}

func readAnswer(message canon.Value, id int) Answer {
	a := Answer{Unversioned: message.Get("jsonrpc").Text() != "2.0"}
	// Serialisers that write every field send "error":null, or an empty error, beside a result.
	result, failure := message.Get("result"), message.Get("error")
	code, _ := failure.Get("code").Int()
	switch {
	case failure.Present() && (!result.Present() || code != 0):
		a.Error = failure
	case result.Present() || result.Exists() && !message.Get("method").Present():
		a.Result = result
	default:
		return Answer{}
	}

	given := message.Get("id")
	switch number, isNumber := given.Int(); {
	case isNumber && number == int64(id):
		a.Match = ExactID
	case given.Text() == strconv.Itoa(id):
		a.Match = StringID
	case !message.Get("jsonrpc").Exists():
		return Answer{} // any web API says {"error":…}
	case !given.Present() && a.Error.Exists():
		a.Match = NullID
	default:
		a.Match = OtherID
	}
	return a
}

// Code returns an error's code, or 0.
func (a Answer) Code() int {
	code := a.Error.Get("code")
	if number, ok := code.Int(); ok {
		return int(number)
	}
	number, _ := strconv.Atoi(code.Text())
	return number
}

// Mentions reports whether text has one of the lower-case words, in any case.
func Mentions(text string, words ...string) bool {
	text = strings.ToLower(text[:min(len(text), 2048)])
	for _, word := range words {
		if strings.Contains(text, word) {
			return true
		}
	}
	return false
}

// CredentialWords mark a refusal as being about credentials.
func CredentialWords() []string {
	return []string{"api key", "api_key", "apikey", "api-key", "unauthori", "unauthenticated", "authenticat", "authorization", "credential", "access token", "bearer"}
}
