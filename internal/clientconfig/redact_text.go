package clientconfig

// RedactText hides the secrets in a URL, a shell line or a piece of a config that someone has pasted.
func RedactText(text string) string { return new(redactor).text(text) }
