package wire

import "strings"

// Challenge is one challenge of a WWW-Authenticate header. The scheme and the
// parameters' names are in lower case.
type Challenge struct {
	Scheme string
	Params map[string]string
}

// Challenges is what the WWW-Authenticate headers of a reply say.
type Challenges struct {
	List []Challenge
	// Loose says that the headers bend RFC 9110's grammar in a way that clients
	// get past, such as an unquoted URL. Broken says that a part cannot be read.
	Loose, Broken bool
}

// ParseChallenges reads as much as it can of the header values.
func ParseChallenges(values []string) Challenges {
	var c Challenges
	for _, value := range values {
		c.parse(value)
	}
	return c
}

// ResourceMetadata returns the first resource_metadata parameter.
func (c Challenges) ResourceMetadata() (link string, found bool) {
	for _, challenge := range c.List {
		if link, found = challenge.Params["resource_metadata"]; found {
			break
		}
	}
	return link, found
}

func (c *Challenges) parse(rest string) {
	afterScheme := false // the last item was a scheme
	for first := true; ; first = false {
		trimmed := strings.TrimLeft(rest, " \t,;")
		gap := rest[:len(rest)-len(trimmed)]
		if rest = trimmed; rest == "" {
			return
		}
		separated := first || strings.Contains(gap, ",")
		if afterScheme && !separated {
			if after, ok := cutToken68(rest); ok {
				rest, afterScheme = after, false
				continue
			}
		}
		var name string
		if name, rest = cutToken(rest); name == "" {
			c.Broken = true
			return
		}
		after, isParam := strings.CutPrefix(strings.TrimLeft(rest, " \t"), "=")
		switch {
		case !isParam && separated:
			c.List = append(c.List, Challenge{Scheme: strings.ToLower(name), Params: map[string]string{}})
		case !isParam:
			c.Broken = true
		default:
			c.Loose = c.Loose || separated == afterScheme
			rest = c.param(strings.ToLower(name), strings.TrimLeft(after, " \t"))
		}
		afterScheme = !isParam
	}
}

func (c *Challenges) param(name, rest string) string {
	var value string
	if strings.HasPrefix(rest, `"`) {
		var closed bool
		value, rest, closed = cutQuoted(rest)
		c.Broken = c.Broken || !closed
	} else {
		end := strings.IndexAny(rest, ", \t")
		if end < 0 {
			end = len(rest)
		}
		value, rest = rest[:end], rest[end:]
		_, odd := cutToken(value)
		c.Loose = c.Loose || odd != "" || value == ""
	}
	if len(c.List) == 0 {
		c.Broken = true
		c.List = append(c.List, Challenge{Params: map[string]string{}})
	}
	params := c.List[len(c.List)-1].Params
	if _, repeated := params[name]; repeated {
		c.Loose = true
	} else {
		params[name] = value
	}
	return rest
}

func cutQuoted(s string) (value, rest string, closed bool) {
	var b strings.Builder
	for i := 1; i < len(s); i++ {
		if s[i] == '"' {
			return b.String(), s[i+1:], true
		}
		if s[i] == '\\' && i+1 < len(s) {
			i++
		}
		b.WriteByte(s[i])
	}
	return b.String(), "", false
}

func cutToken(s string) (token, rest string) { return cutWord(s, "!#$%&'*+-.^_`|~") }

// cutToken68 skips the base64-like blob that may stand in place of parameters.
func cutToken68(s string) (rest string, ok bool) {
	word, rest := cutWord(s, "-._~+/")
	rest = strings.TrimLeft(strings.TrimLeft(rest, "="), " \t")
	return rest, word != "" && (rest == "" || rest[0] == ',')
}

func cutWord(s, punctuation string) (word, rest string) {
	for i := range len(s) {
		b := s[i]
		if (b|0x20 < 'a' || b|0x20 > 'z') && (b < '0' || b > '9') && strings.IndexByte(punctuation, b) < 0 {
			return s[:i], s[i:]
		}
	}
	return s, ""
}
