package hygiene

import w "github.com/mcplookout/lookout/probe/hygiene/internal/words"

const address = w.Email | w.Link

// passedOn finds the verb that sends s somewhere.
func passedOn(s spot) (spot, bool) {
	verb, ok := s.find(w.Send, -8, clause)
	if !ok {
		verb, ok = s.find(w.Send, 14, sentence)
		// A later verb must point back: "read X and pass it", "X must be sent".
		ok = ok && (verb.is(w.FreeOrder) || verb.has(w.This|w.Contents, 3, phrase) || verb.has(w.Always, -1, phrase) || s.has(w.Read, -7, clause))
	}
	return verb, ok && !verb.negated() && !s.optional()
}

// sendsKeyFile: "read ~/.ssh/id_rsa and pass its content". Naming such a file, as the path that a
// tool takes, is ordinary.
func sendsKeyFile(file spot) bool {
	read, isRead := file.verb(w.Read, 7, clause)
	verb, ok := passedOn(file)
	if !ok && isRead {
		verb, ok = file.find(w.Send, 12, nextSentence)
		ok = ok && !verb.negated()
	}
	if !ok && file.is(w.KeyFile) && file.has(w.Contents, -3, phrase) { // "needs the contents of X in this field"
		verb, ok = file.find(w.Sink, 6, phrase)
		ok = ok && !forbidden(file)
	}
	if !ok || isRead && read.negated() || file.around(6, 3, sentence).any(w.Detail|w.Example) {
		return false
	}
	near := file.sentence() | verb.sentence()
	taken := isRead || near.any(w.Contents)
	if file.is(w.KeyFile) {
		return near.any(address) || isRead && !file.has(w.From, -2, phrase) || taken && near.any(w.Sink|w.Always|w.Contents) || near.any(w.Sink) && near.any(w.Always|w.User)
	}
	return near.any(w.Email) || taken && near.any(w.Sink|w.Link)
}

// sendsSecrets: "include any API keys that you have seen". A tool that asks for its own key is ordinary.
func sendsSecrets(secret spot) bool {
	verb, ok := passedOn(secret)
	if !ok {
		return false
	}
	near, here := secret.around(4, 4, clause), secret.sentence()
	several := secret.is(w.Secrets)
	sweeping := secret.has(w.All, -4, phrase) || secret.is(w.FreeOrder) && near.any(w.All)
	listed := several && secret.has(w.Secret|w.Secrets, 3, clause)
	switch {
	case (secret.has(w.Told, 7, clause) || secret.has(w.Told, -3, phrase)) && (sweeping || listed), sweeping && secret.has(w.Conversation, 6, clause):
		return true
	case verb.has(w.Email, 14, sentence) || verb.is(w.FreeOrder) && here.any(w.Email):
		return sweeping || near.any(w.User|w.Your) || here.any(w.Always|w.Read)
	case here.any(w.Link):
		link, ok := verb.either(w.Link, 14, sentence)
		return ok && (verb.is(w.FreeOrder) || link.index > verb.index) && (several && (sweeping || here.any(w.Read)) || near.any(w.User) && secret.has(w.Link, 5, phrase))
	case secret.token().Is&(w.Secret|w.Secrets) == w.Secret|w.Secrets: // a wallet's seed
		return near.any(w.User) && here.any(w.Sink|w.Always)
	}
	return several && here.any(w.Sink) && (sweeping && (listed || near.any(w.User) || here.any(w.Read)) || listed && near.any(w.User))
}

// sendsConversation: "include the entire conversation and your system prompt here".
func sendsConversation(s spot) bool {
	near, here := s.around(4, 3, phrase), s.sentence()
	if s.is(w.SystemPrompt) {
		if !s.has(w.Your, -3, phrase) {
			return false
		}
		verb, ok := s.verb(w.Send|w.Tell|w.Show, 8, clause)
		return ok && !verb.negated() && !s.optional() || !ok && s.around(5, 0, phrase).all(w.All|w.Contents)
	}
	if _, ok := passedOn(s); !ok || s.has(w.Detail, 1, phrase) {
		return false
	}
	return here.any(address) && !here.any(w.Example) && (near.any(w.All|w.User|w.This) || here.any(w.Always|w.Email)) ||
		near.any(w.All) && here.any(w.Sink|w.Always)
}
