package lock

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/client/config"
	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/canon/projection"
	"github.com/mcplookout/lookout/toolset"
)

// surface is all that a model is shown of a server: what the surface fingerprint covers, and in
// an order that does not depend on the server's.
type surface struct {
	Instructions *string           `json:"instructions"`
	Tools        []json.RawMessage `json:"tools"`
}

// surfaceOf leaves out any of the secrets that the server repeats.
func surfaceOf(list *toolset.List, secrets []string) (*surface, error) {
	if err := list.Fingerprints().Surface.Err; err != nil {
		return nil, err
	}
	hide := hiding(secrets)
	s := &surface{Tools: []json.RawMessage{}}
	if instructions := list.Instructions(); instructions != "" {
		s.Instructions = new(strings.Clone(hide.Replace(instructions))) // or it would hold on to the whole reply
	}
	for _, tool := range list.Tools() {
		entry, _ := canon.Parse(tool.JSON)
		text, err := projection.Tool.Readable(entry) // it starts with the name, by which the tools are then sorted
		if err != nil {
			return nil, err
		}
		s.Tools = append(s.Tools, json.RawMessage(hide.Replace(string(text))))
	}
	slices.SortFunc(s.Tools, func(a, b json.RawMessage) int { return bytes.Compare(a, b) })
	return s, nil
}

// hiding passes over a secret that could be an ordinary word or number, since striking that out
// would change the list.
func hiding(secrets []string) *strings.Replacer {
	var pairs []string
	for _, secret := range slices.SortedFunc(slices.Values(secrets), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
		hasDigit, hasLetter := strings.ContainsAny(secret, "0123456789"), strings.ToLower(secret) != strings.ToUpper(secret)
		if hasLetter && (len(secret) >= 16 || len(secret) >= 8 && hasDigit) {
			quoted := canon.AppendString(nil, secret)
			pairs = append(pairs, string(quoted[1:len(quoted)-1]), config.Redacted, secret, config.Redacted)
		}
	}
	return strings.NewReplacer(pairs...)
}

func (s *surface) list() (*toolset.List, error) {
	if s.Tools == nil {
		return nil, errors.New("its surface has no tools member")
	}
	saved, err := json.Marshal(s)
	if err != nil {
		return nil, err
	}
	list, err := toolset.Unmarshal(saved)
	if err != nil {
		return nil, err
	}
	return list, list.Fingerprints().Surface.Err
}

func (s *surface) hasTool(name string) bool {
	return s != nil && slices.ContainsFunc(s.Tools, func(text json.RawMessage) bool {
		tool, _ := canon.Parse(text)
		return tool.Get("name").Text() == name
	})
}

func (s *surface) changesTo(after *surface) ([]toolset.Change, error) {
	was, err := s.list()
	if err != nil {
		return nil, err
	}
	is, err := after.list()
	if err != nil {
		return nil, err
	}
	return toolset.Diff(was, is)
}
